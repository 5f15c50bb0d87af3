// The integer product on AMX's tiles: 32 rows times 32 columns at a time. It reads the weights of the vector kernel.
#pragma once

#include <algorithm>

#include "kernels/int8/product.h"
#include "kernels/matrix/tiles.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {

class TileProduct {
 public:
  static constexpr int64_t kRows = 16;   // of a tile
  static constexpr int64_t kWords = 16;  // of a step
  static constexpr int64_t kWidth = 64;  // of the sums

  explicit TileProduct(const IntegerPanel& panel)
      : p_(panel),
        words_(panel.rows.segment_count * panel.segment_words),
        vectors_((panel.columns + kLanes - 1) / kLanes),
        prefetch_(reinterpret_cast<const char*>(panel.weights + words_ * vectors_ * kLanes)) {
    const int64_t squares = (panel.rows.count + 2 * kRows - 1) / (2 * kRows) * ((vectors_ + 1) / 2);
    const int64_t steps = squares * ((words_ + kWords - 1) / kWords);
    prefetch_lines_ = (panel.prefetch_bytes / 64 + steps - 1) / steps;
  }

  // The epilogue of some rows runs while the tiles work off the last steps of the next.
  template <typename Finish>
  void run(const Finish& finish) {
    const TileSession session;
    alignas(64) int32_t sums[2 * kRows * kWidth];
    int64_t first = 0;
    for (; first < p_.rows.count; first += 2 * kRows) {
      is_tall_ = p_.rows.count - first > kRows;
      const Spacing spacings[] = {spacing_of(first), is_tall_ ? spacing_of(first + kRows) : spacing_of(first)};
      for (int64_t vector = 0; vector < vectors_; vector += 2) {
        is_wide_ = vector + 1 < vectors_;
        load_tile<0>(p_.initial + vector * kLanes, 0);
        load_tile<2>(p_.initial + vector * kLanes, 0);
        if (is_wide_) load_tile<1>(p_.initial + (vector + 1) * kLanes, 0);
        if (is_wide_) load_tile<3>(p_.initial + (vector + 1) * kLanes, 0);
        const int32_t* weights = p_.weights + vector * kLanes;
        spacings[0].data != nullptr&& spacings[1].data != nullptr ? multiply_in_place(spacings, weights)
                                                                  : multiply_copies(first, weights);
        if (first > 0 && vector == 0) finish(p_, sums, first - 2 * kRows, 2 * kRows);
        int32_t* corner = sums + vector * kLanes;
        store_tile<0>(corner, kWidth * 4);
        if (is_wide_) store_tile<1>(corner + kLanes, kWidth * 4);
        if (is_tall_) store_tile<2>(corner + kRows * kWidth, kWidth * 4);
        if (is_tall_ && is_wide_) store_tile<3>(corner + kRows * kWidth + kLanes, kWidth * 4);
      }
    }
    finish(p_, sums, first - 2 * kRows, p_.rows.count - (first - 2 * kRows));
  }

 private:
  struct Spacing {
    const uint8_t* data;
    int64_t pitch;
  };

  int64_t start_of(int64_t row) const { return p_.rows.starts != nullptr ? p_.rows.starts[row] : row; }

  // Null unless a tile's rows are evenly spaced, and their segments are whole steps.
  Spacing spacing_of(int64_t first) const {
    if (p_.segment_words % kWords != 0 || first + kRows > p_.rows.count) return {};
    const int64_t distance = start_of(first + 1) - start_of(first);
    for (int64_t row = 2; p_.rows.starts != nullptr && row < kRows; ++row) {
      if (start_of(first + row) != start_of(first) + row * distance) return {};
    }
    return {p_.rows.data + start_of(first) * p_.rows.pitch, distance * p_.rows.pitch};
  }

  HWY_INLINE void step(Spacing upper, Spacing lower, const int32_t* weights) {
    const int64_t stride = vectors_ * kLanes * 4;
    load_tile<4>(upper.data, upper.pitch);
    load_tile<6>(weights, stride);
    multiply_byte_tiles<0, 4, 6>();
    if (is_wide_) load_tile<7>(weights + kLanes, stride);
    if (is_wide_) multiply_byte_tiles<1, 4, 7>();
    if (is_tall_) load_tile<5>(lower.data, lower.pitch);
    if (is_tall_) multiply_byte_tiles<2, 5, 6>();
    if (is_tall_ && is_wide_) multiply_byte_tiles<3, 5, 7>();
    const char* next = prefetch_;
    for (int64_t line = prefetch_lines_; line > 0; --line, next += 64) __builtin_prefetch(next, 0, 2);
    prefetch_ = next;
  }

  void multiply_in_place(const Spacing (&rows)[2], const int32_t* weights) {
    for (int64_t segment = 0; segment < p_.rows.segment_count; ++segment) {
      for (int64_t k = 0; k < p_.segment_words; k += kWords, weights += kWords * vectors_ * kLanes) {
        const int64_t offset = p_.rows.segments[segment] + 4 * k;
        step({rows[0].data + offset, rows[0].pitch}, {rows[1].data + offset, rows[1].pitch}, weights);
      }
    }
  }

  // The copies are made a few steps ahead, since a tile cannot be loaded from stores that are still under way.
  void multiply_copies(int64_t first, const int32_t* weights) {
    constexpr int64_t kAhead = 3;
    alignas(64) uint8_t copies[kAhead + 1][2 * kRows][4 * kWords];
    const uint8_t* rows[2 * kRows];
    const int64_t height = std::min(2 * kRows, p_.rows.count - first);
    for (int64_t row = 0; row < height; ++row) rows[row] = p_.rows.data + start_of(first + row) * p_.rows.pitch;
    const int64_t steps = (words_ + kWords - 1) / kWords;
    for (int64_t index = 0, segment = 0, k = 0; index < steps + kAhead; ++index) {
      if (index >= kAhead) {
        const auto& ready = copies[(index - kAhead) % (kAhead + 1)];
        step({ready[0], 4 * kWords}, {ready[kRows], 4 * kWords},
             weights + (index - kAhead) * kWords * vectors_ * kLanes);
      }
      for (int64_t filled = 0; filled < kWords && segment < p_.rows.segment_count;) {
        const int64_t count = std::min(kWords - filled, p_.segment_words - k);
        const auto lanes = static_cast<__mmask16>(((1U << count) - 1) << filled);
        const __mmask16 written = filled == 0 ? 0xFFFF : lanes;  // zeros after the last word
        const int64_t offset = p_.rows.segments[segment] + 4 * (k - filled);
#pragma GCC unroll 4
        for (int64_t row = 0; row < height; ++row) {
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
  bool is_tall_ = false;  // whether the present square has two tiles of rows
  bool is_wide_ = false;
};

}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
