// Max and average pooling of channels-last images, one row of the output at a time.
#pragma once

#include <cstdint>

namespace jumar::kernels {

// The part of a window, along one axis, that lies on the input.
struct PoolSpan {
  int64_t first;
  int64_t count;  // 0 for a window that holds only padding
  float scale;    // this axis's factor in an average
};

// The windows of a row share their extent in depth and height. Steps and pitches are in elements.
struct PoolRow {
  const float* input;  // at the windows' first depth and height, and column 0
  float* output;
  int64_t channels;
  int64_t input_pitch;
  int64_t output_pitch;
  int64_t depth, height;
  int64_t depth_step, height_step, column_step;  // from tap to tap
  float scale;                                   // of depth and height
  const PoolSpan* spans;                         // one for each pixel of the output
  int64_t pixels;
};

struct PoolKernels {
  // NaN counts only as a window's first element, as in the reference.
  void (*max)(const PoolRow& row);
  void (*average)(const PoolRow& row);
};

}  // namespace jumar::kernels
