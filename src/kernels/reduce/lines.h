// How the reduction, softmax and normalisation kernels see their operands.
#pragma once

#include <cstdint>

namespace jumar::kernels {

// `count` lines of `length` elements, in a matrix whose rows are `pitch` elements apart. Each function says whether
// the lines are the matrix's rows or its columns.
struct LineSet {
  const float* data;
  int64_t count;
  int64_t length;
  int64_t pitch;
};

}  // namespace jumar::kernels
