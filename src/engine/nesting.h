// Decides which values lie inside which others. The first half of the memory plan.
#pragma once

#include <span>
#include <vector>

#include "engine/sizes.h"

namespace jumar {

// Where a value lies within the outermost value that holds it, which may be itself.
struct Nest {
  ValueId root = kNoValue;
  size_t offset = 0;  // in bytes
  int64_t pitch = 0;
  int32_t strides = -1;    // where they start in Nesting::strides, unless all its rows are a pitch apart
  bool is_padded = false;  // a root of its own, whose pitch is a little more than its last axis
};

struct Nesting {
  std::vector<Nest> values;
  Shape strides;
  std::vector<uint8_t> is_elided;  // by node
};

Nesting nest_values(const Sizes& sizes, std::span<const Binding* const> bindings);

}  // namespace jumar
