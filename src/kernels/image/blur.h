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

// Divides a 16-bit sum, with rounding: ((sum + half) * factor) >> (16 + shift).
struct Reciprocal {
  uint16_t half;
  uint16_t factor;
  int shift;
};

// For a box so small that its whole sum fits in 16 bits.
struct BoxSteps {
  // Moves the columns' sums down a row. `leaving` may be null.
  void (*slide)(const uint8_t* entering, const uint8_t* leaving, int64_t count, uint16_t* sums);
  void (*across)(const uint16_t* sums, int64_t radius, int64_t step, Reciprocal reciprocal, int64_t count,
                 uint8_t* row);
};

inline constexpr int kLargestUnrolledRadius = 3;

struct BlurKernels {
  BlurSteps any;
  BlurSteps unrolled[kLargestUnrolledRadius];  // from radius 1 on, for a divisor of 2^16; the weights stay in registers
  BoxSteps box;
};

}  // namespace jumar::kernels
