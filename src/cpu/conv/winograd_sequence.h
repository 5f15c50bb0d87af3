// Winograd's transforms along one axis of stride 1. Such tiles are small, so each call of a kernel takes many.
#pragma once

#include "cpu/conv/winograd_tiling.h"
#include "cpu/product/blocked_product.h"
#include "kernels/conv/winograd.h"

namespace jumar::cpu {

// Tiles are counted through all sequences of the batch.
struct SequenceTiles {
  const TileAxis& axis;
  const kernels::WinogradKernels& kernels;

  // Writes [point][tile][channel].
  void transform(const Operand& input, int64_t channels, int64_t first, int64_t count, float* target,
                 int64_t tile_pitch, int64_t point_stride) const;
  // From `sums`, which are [point][tile][the panel's width], to the output.
  void finish(const Operands& operands, const Epilogue::Bound& epilogue, int64_t first, int64_t count,
              const float* sums, int64_t point_stride, const BlockedProduct::Panel& panel) const;
};

}  // namespace jumar::cpu
