// The two halves of AIPP's work on a row: taking its channels apart, and making floats of them.
#pragma once

#include <cstdint>

namespace jumar::kernels {

// Where one channel lies in a row: pixel x has the byte `first[(x >> shift) * step]`.
struct ChannelRow {
  const uint8_t* first;
  int step;   // 1 to 4
  int shift;  // 1 where two pixels share the byte; the step is then 2 or 4
};

struct PixelRecipe {
  // The first three channels become clamp((matrix * channels + offsets) >> 8, 0, 255).
  bool uses_matrix;
  int32_t matrix[3][3];
  int32_t offsets[3];
  // Then each becomes (value - subtracted) * scale.
  float subtracted[4];
  float scale[4];
};

struct AippKernels {
  // Copies the channel of `count` pixels, from pixel `left` on.
  void (*extract)(const ChannelRow& row, int64_t left, int64_t count, uint8_t* plane);
  // Writes `count` pixels of 1 to 4 channels. `planes` has four entries; with a matrix, the first three are read.
  void (*normalize)(const PixelRecipe& recipe, const uint8_t* const* planes, int channels, int64_t count,
                    float* pixels);
};

}  // namespace jumar::kernels
