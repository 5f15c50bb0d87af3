// Reads the file that atc's --insert_op_conf names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ops/image/aipp_settings.h"

namespace jumar {

// One aipp_op block.
struct AippConfig {
  std::string place;  // "aipp.cfg:3", for messages
  size_t input_index = 0;
  std::string input_name;  // decides, if it is not empty

  // For static AIPP. A size of 0 is left to the model's input.
  std::optional<AippSettings> settings;
  bool crops = false;
  bool resizes = false;

  int64_t most_bytes = 0;  // for dynamic AIPP: of a whole batch
};

// At least one. A failure names the file and the line.
std::vector<AippConfig> read_aipp_config(const std::string& path);

}  // namespace jumar
