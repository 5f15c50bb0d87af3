// Helpers for the inner loops of convolutions and products.
#pragma once

#include "kernels/elementwise/math.h"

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

// sum += a * b, in the sum's own register and in the order written. Left to itself, GCC moves the sums of an unrolled
// loop from register to register, and with only 16 it spills them.
HWY_INLINE void accumulate(Floats& sum, Floats a, Floats b) {
#if HWY_TARGET == HWY_AVX2
  __m256 raw = sum.raw;
  asm volatile("vfmadd231ps %2, %1, %0" : "+x"(raw) : "x"(a.raw), "x"(b.raw));
  sum = Floats{raw};
#else
  sum = hn::MulAdd(a, b, sum);
#endif
}

// Clamps a tile of registers. Most layers have one limit or none, and a comparison costs as much as a multiply-add.
template <int Rows, int Columns>
HWY_INLINE void clamp_all(Floats (&values)[Rows][Columns], float low, float high) {
  if (low != -kInfinity) {
    JUMAR_UNROLL
    for (int i = 0; i < Rows * Columns; ++i) {
      values[i / Columns][i % Columns] = at_least(values[i / Columns][i % Columns], splat(low));
    }
  }
  if (high != kInfinity) {
    JUMAR_UNROLL
    for (int i = 0; i < Rows * Columns; ++i) {
      values[i / Columns][i % Columns] = at_most(values[i / Columns][i % Columns], splat(high));
    }
  }
}

// Steps a pointer in an unrolled loop. Without the barrier, GCC computes every address ahead, and spills them all.
template <typename T>
HWY_INLINE void step(T*& pointer, int64_t distance) {
  pointer += distance;
  asm volatile("" : "+r"(pointer));
}

}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
