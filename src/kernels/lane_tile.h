// The inner step of a product's tile on NEON, whose multiply-adds can take a factor from one lane of a register. One
// load then serves a row for four steps along the depth, and nothing is broadcast.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {

inline constexpr bool kHasLaneOperands = HWY_ARCH_ARM_A64;

// The most rows of a tile: each has a register for its inputs beside its sums, and two registers hold weights.
constexpr int lane_tile_rows(int vectors) { return (kRegisters - 2) / (vectors + 1); }

#if HWY_ARCH_ARM_A64
// Four bytes into lane 0, for a single step.
template <typename Vector>
HWY_INLINE Vector load_lane(const void* source) {
  using Word [[gnu::may_alias, gnu::aligned(1)]] = float;
  decltype(Vector::raw) raw;
  asm volatile("ldr %s0, %1" : "=w"(raw) : "m"(*static_cast<const Word*>(source)));
  return Vector(raw);
}
#endif

template <typename Operation, int Steps, int Lane, typename Vector, typename Element, int Rows, int Vectors>
HWY_INLINE void multiply_from_lane(const Vector (&x)[Rows], const Element* b, Vector loaded,
                                   Vector (&sums)[Rows][Vectors]) {
  JUMAR_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    const Vector weights = Operation::arrange(loaded);
    // A vector ahead, for the cores that run in order.
    const int next = Lane * Vectors + v + 1;
    if (next < Steps * Vectors) loaded = hn::LoadU(hn::DFromV<Vector>(), b + next * kLanes);
    JUMAR_UNROLL
    for (int r = 0; r < Rows; ++r) Operation::template add<Lane>(sums[r][v], weights, x[r]);
  }
  if constexpr (Lane + 1 < Steps) multiply_from_lane<Operation, Steps, Lane + 1>(x, b, loaded, sums);
}

// For each lane below Steps: Operation::add<lane>(sums[r][v], Operation::arrange(b[lane][v]), x[r]). That must be
// volatile assembly, or GCC moves all loads to the front and spills the sums.
template <typename Operation, int Steps, typename Vector, typename Element, int Rows, int Vectors>
HWY_INLINE void multiply_lanes(const Vector (&x)[Rows], const Element* b, Vector (&sums)[Rows][Vectors]) {
  multiply_from_lane<Operation, Steps, 0>(x, b, hn::LoadU(hn::DFromV<Vector>(), b), sums);
}

}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
