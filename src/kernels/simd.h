// What every *_simd.cpp file starts from. Its code goes between HWY_BEFORE_NAMESPACE() and HWY_AFTER_NAMESPACE(), in
// jumar::kernels::HWY_NAMESPACE, after all includes. Vectors have a fixed size of at least 128 bits, and no kernel
// touches a byte outside its operands.
#pragma once

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "kernels/dispatch.h"

// Goes after HWY_AFTER_NAMESPACE(). `table` is a constexpr in the instruction set's namespace.
#define JUMAR_EXPORT_KERNELS(Table, table)                                                                             \
  template <>                                                                                                          \
  const jumar::kernels::Table& jumar::kernels::compiled_table<jumar::kernels::Table, jumar::Isa::JUMAR_KERNEL_ISA>() { \
    return HWY_NAMESPACE::table;                                                                                       \
  }

// For loops over registers, which must disappear.
#define JUMAR_UNROLL _Pragma("GCC unroll 64")

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
inline constexpr FloatTag kFloatTag;
inline constexpr int64_t kLanes = HWY_MAX_BYTES / sizeof(float);
inline constexpr int kRegisters = HWY_TARGET == HWY_AVX3 || HWY_ARCH_ARM_A64 ? 32 : 16;

HWY_INLINE Floats splat(float value) { return hn::Set(kFloatTag, value); }
HWY_INLINE Floats load(const float* source) { return hn::LoadU(kFloatTag, source); }
HWY_INLINE void store(Floats value, float* target) { hn::StoreU(value, kFloatTag, target); }

// The first `count` lanes, from 0 to kLanes; the others load as zero.
HWY_INLINE Floats load_first(const float* source, int64_t count) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  return hn::MaskedLoad(hn::FirstN(kFloatTag, count), kFloatTag, source);
#else
  if (count == kLanes) return load(source);
  float lanes[kLanes] = {};
  for (int64_t i = 0; i < count; ++i) lanes[i] = source[i];
  return load(lanes);
#endif
}

HWY_INLINE void store_first(Floats value, float* target, int64_t count) {
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(value, hn::FirstN(kFloatTag, count), kFloatTag, target);
#else
  // AVX2 has a masked store, but AMD's cores take tens of cycles for it.
  if (count == kLanes) {
    store(value, target);
    return;
  }
  float lanes[kLanes];
  store(value, lanes);
  JUMAR_UNROLL
  for (int64_t i = 0; i < kLanes - 1; ++i) {
    if (i < count) target[i] = lanes[i];
  }
#endif
}

// Limits each lane to [low, high] and keeps NaN: x86 returns the second operand when one is NaN.
HWY_INLINE Floats clamp(Floats value, Floats low, Floats high) {
#if HWY_ARCH_ARM_A64
  return Floats(vminq_f32(vmaxq_f32(value.raw, low.raw), high.raw));
#else
  return hn::Min(high, hn::Max(low, value));
#endif
}

}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
