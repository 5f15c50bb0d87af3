// Products with weights of 2, 4 or 8 bits, which stay that small in memory.
//
// A panel is a row of blocks along the depth. A block has the columns' scales, then their zero points if there are any,
// then words: one for each column in turn. Number j of a word is in its byte j % 4, shifted by bits * (j / 4). So
// masking a shifted word gives the bytes of four consecutive numbers.
#pragma once

#include <cstdint>

#include "kernels/gemm/gemm.h"

namespace jumar::kernels {

struct LowBitPanel {
  const uint32_t* data;
  int64_t bits;
  int64_t block;
  int64_t blocks;
  bool has_zeros;  // or else each is half the range
};

// Rows as signed bytes, in groups of at most 32 along the depth that each have a scale.
struct ByteGroup {
  float scale;
  float sum;  // of its bytes
};

struct ByteRows {
  int8_t* bytes;
  ByteGroup* groups;
  int64_t depth;  // of each row, in whole blocks
  int64_t group;
};

// `product` gives the output and the epilogue. Its `b` is not used.
struct LowBitKernels {
  int64_t width;  // of every panel, and that of GemmKernels' fastest
  // Writes [blocks * block][width].
  void (*widen)(const LowBitPanel& panel, float* target);
  // For a single row, which has whole blocks.
  void (*multiply_row)(const LowBitPanel& panel, const PanelProduct& product);

  // Writes one row, with zeros after its `depth`.
  void (*round_row)(const float* x, int64_t depth, const ByteRows& target);
  // Null where there is none. The one without dot products takes 4 bits at most.
  void (*multiply_bytes)(const LowBitPanel& panel, const ByteRows& rows, const PanelProduct& product);
  void (*multiply_bytes_by_dots)(const LowBitPanel& panel, const ByteRows& rows, const PanelProduct& product);
};

}  // namespace jumar::kernels
