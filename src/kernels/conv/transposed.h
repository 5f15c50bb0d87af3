// The parts of a transposed convolution that are not a matrix product.
#pragma once

#include <cstdint>

namespace jumar::kernels {

// One line of the output: y = clamp(the sum of a pixel's contributions + bias + residual).
struct ContributionSum {
  const float* contributions;
  // Pixel x adds the runs of `group_channels` that start at offsets[starts[x]] up to, but without, offsets[starts[x +
  // 1]]. Those of each further group lie `group_stride` later.
  const int32_t* starts;
  const int32_t* offsets;
  int64_t pixels;
  int64_t groups;
  int64_t group_channels;
  int64_t group_stride;
  const float* bias;      // may be null
  const float* residual;  // may be null, or `y`
  int64_t residual_pitch;
  float low;
  float high;
  float* y;
  int64_t y_pitch;
};

// In place of the product where each channel is a group: sums[pixel][tap][c] += x[pixel][c] * weights[tap][c].
struct ChannelProducts {
  const float* x;
  int64_t x_pitch;
  const float* weights;
  float* sums;
  int64_t pixels;
  int64_t taps;
  int64_t channels;
  bool accumulate;  // without, the sums are overwritten
};

struct TransposedConvKernels {
  void (*sum_contributions)(const ContributionSum& line);
  void (*multiply_channels)(const ChannelProducts& products);
};

}  // namespace jumar::kernels
