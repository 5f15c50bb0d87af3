// Reducing each line of a matrix to one number or one position. Lines are never empty, and NaN wins.
#pragma once

#include "kernels/reduce/lines.h"

namespace jumar::kernels {

enum class Fold : uint8_t { sum, sum_of_magnitudes, sum_of_squares, product, max, min, log_sum_exp };
enum class Finish : uint8_t { none, divide, root, logarithm };

struct Reduction {
  Fold fold;
  Finish finish = Finish::none;
  float divisor = 1;
};

struct Extreme {
  bool largest;
  bool last;  // which of equal ones wins
};

// Each writes one contiguous result for each line.
struct ReduceKernels {
  void (*reduce_rows)(const Reduction& reduction, const LineSet& lines, float* results);
  void (*reduce_columns)(const Reduction& reduction, const LineSet& lines, float* results);
  // For lines shorter than 2^31.
  void (*find_in_rows)(Extreme extreme, const LineSet& lines, int64_t* positions);
  void (*find_in_columns)(Extreme extreme, const LineSet& lines, int64_t* positions);
};

}  // namespace jumar::kernels
