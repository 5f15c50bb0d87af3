// Weighted sums of rows and of pixels: the two steps of a separable resize, and sampling at arbitrary places.
#pragma once

#include <cstdint>

namespace jumar::kernels {

// `outputs` sums of `taps` terms each. Both tables are [taps, outputs], so that neighbouring outputs fill a vector.
struct Taps {
  const int32_t* sources;
  const float* weights;
  int64_t taps;
  int64_t outputs;
};

// Items of `length` contiguous floats, and how far each is from the next.
struct Items {
  int64_t length;
  int64_t from_pitch;
  int64_t to_pitch;
};

// Images of one channel each, and how far each is from the next.
struct Planes {
  int64_t count;
  int64_t from_pitch;
  int64_t to_pitch;
};

inline constexpr int64_t kSamplePadding = 16;

struct InterpolateKernels {
  // The items `first` to `first + count - 1` of the output, of which `to` is the first.
  void (*interpolate)(const Taps& taps, int64_t first, int64_t count, const Items& items, const float* from, float* to);
  // Stores or adds the same sums for each plane. A negative source reads as zero. Both tables must go on for
  // kSamplePadding entries, with sources inside the plane.
  void (*sample)(const Taps& taps, const Planes& planes, bool add, const float* from, float* to);
  // The same for an image and an output whose pixels are `channels` contiguous floats. It needs no padding.
  void (*sample_pixels)(const Taps& taps, int64_t channels, bool add, const float* from, float* to);
};

}  // namespace jumar::kernels
