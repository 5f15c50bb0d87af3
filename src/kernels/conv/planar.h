// Convolution of planar images, with a vector of neighbouring pixels in each accumulator, for few output channels.
#pragma once

#include <cstdint>

namespace jumar::kernels {

inline constexpr int kMostPlanarOutputs = 4;
inline constexpr int kMostPlanarVectors = 8;

// A padded image is one run of positions here, so the sums at the end of each row are computed for nothing.
// sums[output][p] = clamp(bias[output] + the sum over t of source[taps[t] + p] * weights[t][output])
struct PlanarProduct {
  const float* source;
  const int32_t* taps;  // of all input channels
  int64_t tap_count;
  const float* weights;
  const float* bias;  // may be null
  float* sums;
  int64_t sums_step;  // to the next output channel
  int64_t outputs;
  int64_t positions;  // Up to kMostPlanarVectors vectors beyond them are read and written too.
  bool accumulates;   // whether to add what the sums hold
  float low;
  float high;
};

struct PlanarKernels {
  int64_t lanes;
  void (*multiply)(const PlanarProduct& product);
};

}  // namespace jumar::kernels
