// The end of a product whose sums are in memory.
#pragma once

#include <algorithm>

#include "kernels/gemm/gemm.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {

// Adds the bias and the addend to one row's sums, which are whole vectors, and clamps and writes them.
HWY_INLINE void finish_row(const PanelProduct& p, const float* sums, int64_t row) {
  for (int64_t column = 0; column < p.columns; column += kLanes) {
    const int64_t count = std::min(kLanes, p.columns - column);
    Floats sum = load(sums + column);
    if (p.bias != nullptr) sum += load_first(p.bias + column, count);
    if (p.addend != nullptr) sum += load_first(p.addend + row * p.addend_pitch + column, count);
    store_first(clamp(sum, splat(p.low), splat(p.high)), p.c + row * p.c_pitch + column, count);
  }
}

}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
