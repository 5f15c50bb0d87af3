// Measures of how large the operands of a product are, from which cpu/guard tells where a fast algorithm
// would be less accurate than a plain sum.
#pragma once

#include <cstdint>

#include "kernels/elementwise/activation.h"

namespace jumar::kernels {

// Totals f(element * row's scale * column's scale) along both axes of a dense matrix.
struct MatrixTotals {
  enum class Of : uint8_t {
    magnitudes,
    squares,
    small,  // 1 where the magnitude is below 1
  };

  Of of;
  const float* matrix;
  int64_t rows;
  int64_t columns;
  const float* row_scales;
  const float* column_scales;
  float* row_totals;
  float* column_totals;
};

// For each pixel, the sum of |x| * trusted scale over its channels, and that of (x * scale)^2. The second is zero only
// if every x is, and is otherwise at least kLeastEnergy. One of the two strides is 1.
struct PixelSizes {
  const float* x;
  int64_t pixel_stride;
  int64_t channel_stride;
  int64_t pixels;
  int64_t channels;
  const float* scales;
  const float* trusted_scales;
  float* masses;
  float* energies;
};

// Below it, squares lose their precision.
inline constexpr float kLeastEnergy = 0x1p-100F;

// target[i] = the sum of source[i + j * outer_step + k * inner_step] over all j and k.
struct LineSums {
  const float* source;
  int64_t outer_count;
  int64_t outer_step;
  int64_t inner_count;
  int64_t inner_step;
  int64_t length;
  float* target;
};

// Sets of numbers. The mass and the energy of window i are the sums of `width` entries from i on, a step apart.
struct WindowSizes {
  const float* masses;
  const float* energies;
  int64_t width;
  int64_t step;
  int64_t count;
  float gaps;
  const float* least_masses;
};

// sums = clamp(sums * factor + bias + addend)
struct Rescaling {
  Block sums;
  float factor;
  const float* bias;
  const float* addend;
  int64_t addend_pitch;
  Activation clamp;
};

struct MagnitudeKernels {
  void (*total)(const MatrixTotals& job);
  void (*measure)(const PixelSizes& job);
  // The same for one pixel whose channels are adjacent.
  void (*measure_row)(const float* x, const float* scales, const float* trusted_scales, int64_t count, float& mass,
                      float& energy);
  void (*add_lines)(const LineSums& job);
  // The first window from `first` on that may have less than its least mass without its `gaps` largest numbers, or
  // has NaN. If there is none, their count.
  int64_t (*first_thin)(const WindowSizes& job, int64_t first);
  bool (*has_subnormals)(const float* values, int64_t count);
  // False if a sum was not finite.
  bool (*rescale)(const Rescaling& job);
};

}  // namespace jumar::kernels
