// A few rows times weights that are stored in 16 bits. Such a product is as fast as its weights arrive from memory.
// The rows, the sums and the result are float32.
#pragma once

#include <cstdint>

#include "kernels/gemm/gemm.h"

namespace jumar::kernels {

enum class HalfFormat : uint8_t { bfloat16, float16 };

enum class HalfFit : uint8_t { exact, rounded, not_finite };

struct HalfKernels {
  int64_t width;  // of every panel
  int64_t most_rows;
  // `weights` is [segment_length][width], in place of `product.b`. The rows are evenly spaced, and one segment each.
  void (*multiply)(const PanelProduct& product, HalfFormat format, const uint16_t* weights);
  // Rounds to the nearest, and tells how the worst value fared. `count` is a multiple of the width.
  HalfFit (*narrow)(const float* values, int64_t count, HalfFormat format, uint16_t* target);
};

}  // namespace jumar::kernels
