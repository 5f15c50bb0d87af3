// The integer product on AMX's tiles: 16 rows times a whole panel at a time. It reads the weights of the vector kernel.
#pragma once

#include <algorithm>

#include "kernels/int8/product.h"
#include "kernels/matrix/tiles.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {

class TileProduct {
 public:
  static constexpr int64_t kRows = 16;
  static constexpr int64_t kWords = 16;  // of a step
  static constexpr int64_t kWidth = 64;

  explicit TileProduct(const IntegerPanel& panel)
      : p_(panel),
        words_(panel.rows.segment_count * panel.segment_words),
        vectors_((panel.columns + kLanes - 1) / kLanes),
        prefetch_(reinterpret_cast<const char*>(panel.weights + words_ * vectors_ * kLanes)) {
    const int64_t steps = (panel.rows.count + kRows - 1) / kRows * ((words_ + kWords - 1) / kWords);
    prefetch_lines_ = (panel.prefetch_bytes / 64 + steps - 1) / steps;
  }

  // The epilogue of some rows runs while the tiles work off the last steps of the next.
  template <typename Finish>
  void run(const Finish& finish) {
    const TileSession session;
    alignas(64) int32_t sums[kRows * kWidth];
    int64_t first = 0;
    for (; first < p_.rows.count; first += kRows) {
      load_tile<0>(p_.initial, 0);
      if (vectors_ > 1) load_tile<1>(p_.initial + kLanes, 0);
      if (vectors_ > 2) load_tile<2>(p_.initial + 2 * kLanes, 0);
      if (vectors_ > 3) load_tile<3>(p_.initial + 3 * kLanes, 0);
      if (!multiply_in_place(first)) multiply_copies(first);
      if (first > 0) finish(p_, sums, first - kRows, kRows);
      store_tile<0>(sums, kWidth * 4);
      if (vectors_ > 1) store_tile<1>(sums + kLanes, kWidth * 4);
      if (vectors_ > 2) store_tile<2>(sums + 2 * kLanes, kWidth * 4);
      if (vectors_ > 3) store_tile<3>(sums + 3 * kLanes, kWidth * 4);
    }
    finish(p_, sums, first - kRows, p_.rows.count - (first - kRows));
  }

 private:
  int64_t start_of(int64_t row) const { return p_.rows.starts != nullptr ? p_.rows.starts[row] : row; }

  template <int A>
  HWY_INLINE void multiply_with(const void* rows, int64_t pitch, const int32_t* b) const {
    const int64_t stride = vectors_ * kLanes * 4;
    load_tile<A>(rows, pitch);
    load_tile<6>(b, stride);
    multiply_byte_tiles<0, A, 6>();
    if (vectors_ == 1) return;
    load_tile<7>(b + kLanes, stride);
    multiply_byte_tiles<1, A, 7>();
    if (vectors_ == 2) return;
    load_tile<6>(b + 2 * kLanes, stride);
    multiply_byte_tiles<2, A, 6>();
    if (vectors_ == 3) return;
    load_tile<7>(b + 3 * kLanes, stride);
    multiply_byte_tiles<3, A, 7>();
  }

  HWY_INLINE void step(const void* rows, int64_t pitch, int64_t word) {
    const int32_t* b = p_.weights + word * vectors_ * kLanes;
    (word & kWords) == 0 ? multiply_with<4>(rows, pitch, b) : multiply_with<5>(rows, pitch, b);
    for (int64_t line = 0; line < prefetch_lines_; ++line, prefetch_ += 64) __builtin_prefetch(prefetch_, 0, 2);
  }

  // False unless the rows are evenly spaced, and their segments are whole steps.
  bool multiply_in_place(int64_t first) {
    if (p_.segment_words % kWords != 0 || first + kRows > p_.rows.count) return false;
    const int64_t distance = start_of(first + 1) - start_of(first);
    for (int64_t row = 2; p_.rows.starts != nullptr && row < kRows; ++row) {
      if (start_of(first + row) != start_of(first) + row * distance) return false;
    }
    const uint8_t* rows = p_.rows.data + start_of(first) * p_.rows.pitch;
    for (int64_t segment = 0, word = 0; segment < p_.rows.segment_count; ++segment) {
      for (int64_t k = 0; k < p_.segment_words; k += kWords, word += kWords) {
        step(rows + p_.rows.segments[segment] + 4 * k, distance * p_.rows.pitch, word);
      }
    }
    return true;
  }

  // The copies are made a few steps ahead, since a tile cannot be loaded from stores that are still under way.
  void multiply_copies(int64_t first) {
    constexpr int64_t kAhead = 3;
    alignas(64) int32_t copies[kAhead + 1][kRows][kWords];
    const uint8_t* rows[kRows];
    for (int64_t row = 0; row < kRows; ++row) {
      rows[row] = p_.rows.data + start_of(std::min(first + row, p_.rows.count - 1)) * p_.rows.pitch;
    }
    const int64_t steps = (words_ + kWords - 1) / kWords;
    for (int64_t index = 0, segment = 0, k = 0; index < steps + kAhead; ++index) {
      if (index >= kAhead) step(copies[(index - kAhead) % (kAhead + 1)], kWords * 4, (index - kAhead) * kWords);
      for (int64_t filled = 0; filled < kWords && segment < p_.rows.segment_count;) {
        const int64_t count = std::min(kWords - filled, p_.segment_words - k);
        const auto lanes = static_cast<__mmask16>(((1U << count) - 1) << filled);
        const __mmask16 written = filled == 0 ? 0xFFFF : lanes;  // zeros after the last word
        const int64_t offset = p_.rows.segments[segment] + 4 * (k - filled);
        JUMAR_UNROLL
        for (int64_t row = 0; row < kRows; ++row) {
          _mm512_mask_store_epi32(copies[index % (kAhead + 1)][row], written,
                                  _mm512_maskz_loadu_epi32(lanes, rows[row] + offset));
        }
        filled += count;
        k = k + count == p_.segment_words ? 0 : k + count;
        segment += k == 0 ? 1 : 0;
      }
    }
  }

  const IntegerPanel& p_;
  int64_t words_;
  int64_t vectors_;
  const char* prefetch_;
  int64_t prefetch_lines_;
};

}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
