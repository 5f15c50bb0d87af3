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

// Where every row of the output samples the same columns, byte shuffles replace the loads of single pixels. The tables
// go by the output's bytes, whatever their channel, and are padded to a multiple of kPadding of them.
struct ColumnTaps {
  static constexpr int64_t kWindow = 16;  // bytes of the source, which must hold the taps of
  static constexpr int64_t kOutputs = 4;  // this many output bytes
  static constexpr int64_t kPadding = 16;
  static constexpr uint8_t kZero = 0x80;

  int32_t* windows;  // where each starts in a row
  uint8_t* picks;    // 4 for each byte: the places of its two taps in the window, each followed by kZero
  int16_t* weights;  // 2 for each byte
  int32_t* biases;   // the half that rounds, and what the taps outside the picture add
  int64_t count;     // of bytes
};

struct SampleKernels {
  void (*sample)(const SampledPicture& picture, const SampledRow& row, uint8_t* pixels);
  // The row that lies `down` steps from `upper` towards `lower`. If that is 0, `lower` is not read.
  void (*sample_columns)(const ColumnTaps& taps, const uint8_t* upper, const uint8_t* lower, int32_t down,
                         uint8_t* pixels);
};

}  // namespace jumar::kernels
