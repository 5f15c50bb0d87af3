// What every kernel has: its arguments, the element types, and the functions behind rows/formulas.cpp.
#pragma once

#include "hardware.cuh"

struct Arguments {
  void* pointers[POINTERS];
  int sizes[SIZES];
};
#ifndef RESIDENT_BLOCKS
#define RESIDENT_BLOCKS (1024 / THREADS)  // so many must fit in a multiprocessor's registers
#endif
#define KERNEL(name)                               \
  extern "C" __global__ __launch_bounds__(THREADS, \
                                          RESIDENT_BLOCKS) void name(const __grid_constant__ Arguments arguments)
#define UNROLLED _Pragma("unroll")
#define INFINITE __uint_as_float(0x7f800000U)

using float32 = float;
using float64 = double;
using int8 = signed char;
using int16 = short;
using int32 = int;
using int64 = long long;
using uint8 = unsigned char;
using uint16 = unsigned short;
using uint32 = unsigned;
using uint64 = unsigned long long;
struct float16 {
  uint16 bits;
};
struct bfloat16 {
  uint16 bits;
};
struct boolean {
  uint8 byte;
};

template <typename A, typename B>
constexpr bool kSame = false;
template <typename A>
constexpr bool kSame<A, A> = true;
template <typename T>
constexpr bool kIsReal = kSame<T, float> || kSame<T, double>;

// Moves with one instruction.
template <typename T, int kLanes>
struct alignas(sizeof(T) * kLanes < 16 ? sizeof(T) * kLanes : 16) Lanes {
  T at[kLanes];
};
template <int kLanes, typename T>
inline Lanes<T, kLanes>& lanes_at(const T& first) {
  return *(Lanes<T, kLanes>*)&first;
}

constexpr int divide_up(int value, int divisor) { return (value + divisor - 1) / divisor; }

// To a type that has arithmetic.
template <typename T>
inline T widen(T x) {
  return x;
}
inline float widen(float16 x) { return from_float16(x.bits); }
inline float widen(bfloat16 x) { return __uint_as_float((unsigned)x.bits << 16); }
inline bool widen(boolean x) { return x.byte != 0; }

// As convert_elements() on the host, from a widened type.
template <typename To, typename From>
inline To convert(From x) {
  if constexpr (kSame<To, float16>) {
    return {(uint16)float16_pair((float)x, 0)};
  } else if constexpr (kSame<To, bfloat16>) {
    return {(uint16)bfloat16_pair((float)x, 0)};
  } else if constexpr (kSame<To, boolean>) {
    return {x != 0};
  } else if constexpr (kIsReal<From> && !kIsReal<To>) {
    constexpr bool kIsSigned = (To)-1 < 0;
    constexpr To kMost = (To)(~0ULL >> (64 - 8 * sizeof(To) + kIsSigned));
    if (x >= 0x1p63F) return kIsSigned || x >= 0x1p64F ? kMost : (To)(uint64)x;
    return x >= -0x1p63F ? (To)(int64)x : x < 0 ? (To)~kMost : 0;
  } else {
    return (To)x;
  }
}

// To a type whose arithmetic wraps around.
template <typename T>
inline auto wrap(T x) {
  if constexpr (kIsReal<T>) {
    return x;
  } else {
    return (uint64)x;
  }
}

template <typename T>
inline T negated(T x) {
  return (T)-wrap(x);
}

template <typename T>
inline T quotient(T a, T b) {
  if constexpr (!kIsReal<T>) {
    if (b == 0 || (b < 0 && b == (T)-1)) return b == 0 ? 0 : negated(a);
  }
  return a / b;
}

// NaN wins in both.
template <typename T>
inline T larger(T a, T b) {
  return b != b || b > a ? b : a;
}
template <typename T>
inline T smaller(T a, T b) {
  return b != b || b < a ? b : a;
}

inline float clamp(float x, float low, float high) { return x != x ? x : fminf(fmaxf(x, low), high); }
inline float logistic(float x) { return 1 / (1 + expf(-x)); }
inline float softplus(float x) { return larger(x, 0.0F) + log1pf(expf(-fabsf(x))); }

struct IndexFault {
  const void* node;
  int64 index;
  int64 size;
};

// One that is out of range is reported, and gives 0 meanwhile.
inline int checked_index(int64 index, int size, const void* node, void* fault) {
  if (index >= -size && index < size) return index < 0 ? index + size : index;
  *(IndexFault*)fault = {node, index, size};
  return 0;
}
