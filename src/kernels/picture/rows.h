// Steps on rows of 8-bit samples, from which every crop, resize and change of format is composed. Those that give bytes
// use integers alone, so they give the same bytes on every instruction set.
#pragma once

#include <array>
#include <cstdint>

#include "base/cpu.h"

namespace jumar::kernels {

// The weights of a filter add up to 1 << kFilterBits.
inline constexpr int kFilterBits = 14;
// One bit fewer, because a colour matrix has entries above 2.
inline constexpr int kMixBits = 13;

// A filter along a row, as byte shuffles, which are several times faster than gathers. A window is 16 bytes of the
// source. One step on it adds two weighted bytes to each of 4 neighbouring outputs. A group of 16 * blocks outputs
// fills four vectors, and the tables are [group][step][vector][block]: block b of vector v holds the outputs from
// 16 * b + 4 * v, which is the order that packing them to bytes undoes.
struct RowFilter {
  static constexpr int64_t kWindow = 16;
  static constexpr int64_t kOutputs = 4;
  static constexpr int64_t kVectors = 4;
  static constexpr uint8_t kZero = 0x80;

  const int32_t* windows;  // where each starts in the source
  const uint8_t* picks;    // 16 for each window: 8 places in it, each followed by kZero
  const int16_t* weights;  // 8 for each window
  int64_t steps;
};

// A weighted sum of three rows.
struct ByteMix {
  std::array<int16_t, 3> weights;
  int32_t bias;  // includes the half that rounds
};

// The same in floats, limited to 0..255 and then scaled and shifted.
struct FloatMix {
  std::array<float, 3> weights;
  float bias;
  float scale;
  float shift;
};

struct RowKernels {
  int64_t blocks;  // of 16 bytes, in a vector

  // The weighted sum of `taps` rows. The next call's rows start `ahead` bytes further on: rows are too short for the
  // hardware to see that coming.
  void (*blend)(const uint8_t* from, int64_t stride, const int16_t* weights, int64_t taps, int64_t count, int64_t ahead,
                uint8_t* to);
  // Reads whole windows and writes whole groups, so both rows need padding.
  void (*filter)(const RowFilter& filter, const uint8_t* from, int64_t count, uint8_t* to);
  // Between `count` pixels of 2 to 4 bytes and a row for each byte.
  void (*split)(const uint8_t* from, int ways, int64_t count, uint8_t* const* to);
  void (*merge)(const uint8_t* const* from, int ways, int64_t count, uint8_t* to);
  // Each of the `outputs` mixes gives a row.
  void (*mix)(const uint8_t* const* from, const ByteMix* mixes, int outputs, int64_t count, uint8_t* const* to);
  // `outputs` is 1 or 3. The rows are `plane` floats apart, or interleaved if that is 0.
  void (*mix_floats)(const uint8_t* const* from, const FloatMix* mixes, int outputs, int64_t count, int64_t plane,
                     float* to);
};

// Isa::scalar gives plain loops, which also serve rows shorter than a vector.
const RowKernels& row_kernels(Isa isa);

}  // namespace jumar::kernels
