// The passes over 8-bit tensors between products. `flip` is 0x80 for signed bytes, which it makes unsigned, else 0.
#pragma once

#include <cstdint>

#include "kernels/int8/product.h"

namespace jumar::kernels {

// real = (unsigned byte - zero) * scale
struct Quantization {
  float scale;
  int32_t zero;
  uint8_t flip;
};

struct Range {
  float least;
  float most;
};

struct ByteKernels {
  void (*quantize)(const float* x, int64_t count, Quantization quantization, uint8_t* y);
  void (*dequantize)(const uint8_t* x, int64_t count, Quantization quantization, float* y);
  Range (*range)(const float* x, int64_t count);  // of zero and the elements that are not NaN
  void (*flip)(const uint8_t* x, int64_t count, uint8_t flip, uint8_t* y);
  void (*widen)(const uint8_t* x, int64_t count, uint8_t flip, int16_t* y);
  void (*look_up)(const uint8_t* x, int64_t count, const uint8_t* table, uint8_t* y);  // of 256 bytes
  // For each row, the largest of its segments, which have `channels` bytes each.
  void (*max_pool)(const TapRows& rows, int64_t channels, uint8_t flip, uint8_t* y);
};

}  // namespace jumar::kernels
