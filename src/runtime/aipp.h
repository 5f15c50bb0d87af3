// Dynamic AIPP: the parameters that a program collects, and their way into a run.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "ops/image/aipp.h"
#include "runtime/dataset.h"
#include "runtime/memory.h"
#include "runtime/signature.h"

namespace jumar::runtime {

struct AippParameters {
  static constexpr const char* kNoun = "set of AIPP parameters";

  struct Picture {
    AippSettings settings;
    AippSize resize_input;  // as the program states it; the crop or the source must agree
  };

  explicit AippParameters(uint64_t batch);
  Picture& picture(uint64_t index);  // fails beyond the batch

  std::vector<Picture> pictures;
};

// The input of pictures whose parameters are input `table_input`, if there is one.
std::optional<size_t> aipp_pictures_input(const Signature& signature, size_t table_input);

// Checks the parameters against the model's input `index`, which takes pictures, and writes them to their buffer.
void set_dynamic_aipp(const Signature& signature, const Dataset& inputs, size_t index,
                      const AippParameters& parameters);

// A buffer for dynamic AIPP's pictures may be shorter than the input's type, which is the most that they may take. This
// checks that it holds what `table` describes. It gives a copy of the full size if a plan would take the pictures to
// overlap one of `outputs`, and otherwise null.
std::shared_ptr<std::byte> check_short_pictures(const InputAipp& aipp, const TensorType& type,
                                                std::span<const std::byte> pictures, std::span<const std::byte> table,
                                                std::span<void* const> outputs, std::span<const size_t> output_bytes);

}  // namespace jumar::runtime
