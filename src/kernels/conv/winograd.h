// Winograd's minimal filtering, one axis at a time. With P points, `P - taps + 1` outputs of a filter take P
// multiplications: y = A [(G filter) * (B input)]. B depends on P alone, and A only loses rows as the filter grows, so
// one pair of kernels for each P serves every filter size.
#pragma once

#include <array>
#include <cstdint>
#include <limits>

namespace jumar::kernels {

// With more, the rounding error grows quickly.
inline constexpr int kMostPoints = 8;

// The Cook-Toom matrices. The points come in pairs p, -p; then 0 if the count is even; infinity is the last.
struct WinogradPoints {
  int count;

  constexpr int pairs() const { return (count - 1) / 2; }

  // Chosen for a small rounding error: near 1, and about each other's reciprocals.
  constexpr double at(int index) const {
    constexpr double kMagnitudes[3][3] = {{1}, {0.625, 1.5}, {1, 2, 0.5}};
    if (index >= 2 * pairs()) return 0;
    return kMagnitudes[pairs() - 1][index / 2] * (index % 2 == 0 ? 1 : -1);
  }

  constexpr double power(int index, int exponent) const {
    return exponent == 0 ? 1 : at(index) * power(index, exponent - 1);
  }

  // A row of B: the coefficients of the polynomial whose roots are the other finite points.
  constexpr std::array<double, kMostPoints> input_row(int index) const {
    std::array<double, kMostPoints> row{1};
    for (int other = 0; other < count - 1; ++other) {
      if (other == index) continue;
      for (int i = kMostPoints - 1; i >= 0; --i) row[i] = (i > 0 ? row[i - 1] : 0) - at(other) * row[i];
    }
    return row;
  }

  // An entry of G, for a filter of `taps`.
  constexpr double filter_weight(int index, int tap, int taps) const {
    if (index == count - 1) return tap == taps - 1 ? 1 : 0;
    double weight = power(index, tap);
    for (int other = 0; other < count - 1; ++other) weight /= other == index ? 1 : at(index) - at(other);
    return weight;
  }
};

// Transforms `lines` lines of pixels, each pixel being `channels` adjacent floats. A step leads to the next pixel of a
// line, and a "next" to the next line.
struct WinogradLines {
  const float* source;
  int64_t source_step;
  int64_t source_next;
  float* target;
  int64_t target_step;
  int64_t target_next;
  int64_t lines;
  int64_t channels;
  // The input transform reads the pixels [begin, end), starting at `source`, and takes the others as zero. The output
  // transform writes the first `end` of its `outputs`.
  int begin = 0;
  int end;
  int outputs = 0;

  // The epilogue.
  const float* bias = nullptr;
  const float* addend = nullptr;
  int64_t addend_step = 0;
  int64_t addend_next = 0;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
};

struct WinogradKernels {
  // By the number of points, less one.
  std::array<void (*)(const WinogradLines&), kMostPoints> transform_input;
  // These two read whole vectors. The first also writes whole ones; only the second has the epilogue.
  std::array<void (*)(const WinogradLines&), kMostPoints> transform_output;
  std::array<void (*)(const WinogradLines&), kMostPoints> finish_output;
};

}  // namespace jumar::kernels
