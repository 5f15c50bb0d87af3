// Helpers for the inner loops of convolutions and products.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {

// For a loop over channels, whose body is compiled once for whole vectors and once for the last part.
template <bool Whole>
HWY_INLINE Floats load_some(const float* source, int64_t count) {
  return Whole ? load(source) : load_first(source, count);
}

template <bool Whole>
HWY_INLINE void store_some(Floats value, float* target, int64_t count) {
  Whole ? store(value, target) : store_first(value, target, count);
}

// Hides where a value came from. Without it, GCC loads the value again for each of its uses.
HWY_INLINE Floats in_register(Floats value) {
#if HWY_ARCH_X86
  asm("" : "+v"(value.raw));
#endif
  return value;
}

// Steps a pointer in an unrolled loop. Without the barrier, GCC computes every address ahead, and spills them all.
template <typename T>
HWY_INLINE void step(T*& pointer, int64_t distance) {
  pointer += distance;
  asm volatile("" : "+r"(pointer));
}

}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
