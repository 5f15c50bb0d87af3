// A separable blur of 8-bit pictures in 16-bit lanes, exact to the last bit. The first step's sums fill those lanes, so
// it keeps their high and low bytes apart, and the second step sums each.
#pragma once

#include <cstdint>

namespace jumar::kernels {

// 2 * radius + 1 symmetric weights, which add up to at most 256.
struct BlurWeights {
  const uint16_t* weights;
  int64_t radius;
};

struct SplitSums {
  uint16_t* high;
  uint16_t* low;
};

struct BlurSteps {
  // The weighted sum of 2 * radius + 1 rows.
  void (*down)(const BlurWeights& filter, const uint8_t* const* rows, int64_t count, SplitSums sums);
  // The weighted sum of neighbours `step` apart, over `divisor`, rounded. `sums` must reach that far on both sides.
  void (*across)(const BlurWeights& filter, SplitSums sums, int64_t step, int32_t divisor, int64_t count, uint8_t* row);
};

inline constexpr int kLargestUnrolledRadius = 3;

struct BlurKernels {
  BlurSteps any;
  BlurSteps unrolled[kLargestUnrolledRadius];  // from radius 1 on, with the weights in registers
};

}  // namespace jumar::kernels
