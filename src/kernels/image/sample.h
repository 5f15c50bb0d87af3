// Bilinear sampling of an 8-bit picture along a row of positions: the inner loop of warps and of resizing.
#pragma once

#include <cstdint>

namespace jumar::kernels {

// Positions are in steps of 1/1024 pixel.
inline constexpr int kSampleBits = 10;

// Dense, and of less than 2^31 bytes.
struct SampledPicture {
  const uint8_t* data;
  int32_t width;
  int32_t height;
  int32_t channels;  // 1 to 4
  uint8_t outside;   // what lies around it
};

// Pixel i of the row comes from (x + x_steps[i], y + y_steps[i]).
struct SampledRow {
  int32_t x;
  int32_t y;
  const int32_t* x_steps;
  const int32_t* y_steps;  // null for all zeros
  int64_t count;
};

struct SampleKernels {
  void (*sample)(const SampledPicture& picture, const SampledRow& row, uint8_t* pixels);
};

}  // namespace jumar::kernels
