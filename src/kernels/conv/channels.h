// Loads and stores for loops over channels, whose body is compiled once for whole vectors and once for the last part.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {

template <bool Whole>
HWY_INLINE Floats load_some(const float* source, int64_t count) {
  return Whole ? load(source) : load_first(source, count);
}

template <bool Whole>
HWY_INLINE void store_some(Floats value, float* target, int64_t count) {
  Whole ? store(value, target) : store_first(value, target, count);
}

}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
