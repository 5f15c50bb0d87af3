// atc --singleop: a JSON list of operators becomes a folder with a .om file for each.
//
// A file holds its entry of the list. If the entry says enough to lower it, the file is also an ordinary model.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "compiler/singleop/spec.h"
#include "om/om.h"

namespace jumar::singleop {

struct ListedOp {
  OpSpec spec;
  // For each input, the least and greatest size of each dimension, or no ranges at all. kUnknownDim is no bound.
  std::vector<std::vector<std::array<int64_t, 2>>> input_ranges;
};

// Checks the whole list before it writes anything. Creates the folder, and returns the files' paths.
std::vector<std::string> compile_op_list(const std::string& json_path, const std::string& folder, const OmInfo& info);

// From a file's OmInfo::single_op.
ListedOp parse_listed_op(const std::string& json);

}  // namespace jumar::singleop
