// A warp multiplies 16 rows by 8 columns over a depth of 16, in the format FACTOR, and sums in float32.
//
// Lane 4 * group + quarter holds four elements along the depth, from 4 * quarter on: of rows `group` and `group` + 8,
// and of column `group`. That is not the order that the instructions name, but any order gives the same sum as long as
// both sides have it, and this one loads with a single instruction. The lane's sums are those of the same two rows, in
// columns 2 * quarter and the next.
#pragma once

#include "common.cuh"

using Four = Lanes<float, 4>;
enum class Side { row, column };

template <typename Format>
struct Factors {
  Factors() = default;
  explicit Factors(const Four& x, Side = Side::row) {
    UNROLLED for (int index = 0; index < 2; ++index) {
      const float low = x.at[2 * index];
      const float high = x.at[2 * index + 1];
      pairs[index] = kSame<Format, float16> ? float16_pair(low, high) : bfloat16_pair(low, high);
    }
  }
  explicit Factors(const Lanes<Format, 4>& x, Side) {
    UNROLLED for (int index = 0; index < 2; ++index) {
      pairs[index] = x.at[2 * index].bits | x.at[2 * index + 1].bits << 16;
    }
  }

  unsigned pairs[2];
};

struct tf32;

template <>
struct Factors<tf32> {
  explicit Factors(const Four& x, Side = Side::row) {
    UNROLLED for (int index = 0; index < 4; ++index) bits[index] = to_tf32(x.at[index]);
  }

  unsigned bits[4];
};

inline void multiply_tf32(float (&sum)[4], const unsigned (&top)[4], const unsigned (&bottom)[4],
                          const unsigned (&column)[4]) {
  multiply_tf32(sum, top[0], bottom[0], top[1], bottom[1], column[0], column[1]);
  multiply_tf32(sum, top[2], bottom[2], top[3], bottom[3], column[2], column[3]);
}

// TF32 has 11 bits, so a float32 is the sum of two.
template <>
struct Factors<float> {
  Factors() = default;
  // If both sides were cut off, every product would come out a little too small.
  explicit Factors(const Four& x, Side side = Side::row) {
    UNROLLED for (int index = 0; index < 4; ++index) {
      high[index] = (__float_as_uint(x.at[index]) + (side == Side::column ? 0x1000 : 0)) & 0xffffe000U;
      low[index] = __float_as_uint(x.at[index] - __uint_as_float(high[index]));
    }
  }

  unsigned high[4];
  unsigned low[4];
};

template <typename Format>
struct Sums {
  void add(const Factors<Format>& top, const Factors<Format>& bottom, const Factors<Format>& column) {
    if constexpr (kSame<Format, tf32>) {
      multiply_tf32(sums, top.bits, bottom.bits, column.bits);
    } else {
      const auto multiply = kSame<Format, float16> ? multiply_float16 : multiply_bfloat16;
      multiply(sums, top.pairs[0], bottom.pairs[0], top.pairs[1], bottom.pairs[1], column.pairs[0], column.pairs[1]);
    }
  }
  void scale(int index, float factor) { sums[index] *= factor; }
  float at(int index) const { return sums[index]; }

  float sums[4] = {};
};

template <>
struct Sums<float> {
  void add(const Factors<float>& top, const Factors<float>& bottom, const Factors<float>& column) {
    // Tensor cores cut their sums off, which would add up over a long depth. An ordinary addition rounds.
    float part[4] = {};
    multiply_tf32(part, top.high, bottom.high, column.high);
    multiply_tf32(corrections, top.low, bottom.low, column.high);
    multiply_tf32(corrections, top.high, bottom.high, column.low);
    UNROLLED for (int index = 0; index < 4; ++index) sums[index] += part[index];
  }
  void scale(int index, float factor) {
    sums[index] *= factor;
    corrections[index] *= factor;
  }
  // The low part of an infinity is NaN.
  float at(int index) const { return fabsf(sums[index]) < INFINITE ? sums[index] + corrections[index] : sums[index]; }

  float sums[4] = {};
  float corrections[4] = {};
};
