// Where GridSample and RoiAlign read along one axis, and with which weights. Their reference and fast kernels share it.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

#include "ops/operator.h"

namespace jumar {

struct AxisTaps {
  static constexpr int64_t kOutside = -1;  // a position that reads as zero

  std::array<int64_t, 4> positions;
  std::array<double, 4> weights;
};

struct GridRule {
  enum class Padding : uint8_t { zeros, border, reflection };

  explicit GridRule(const Attributes& attributes);

  // `Real` is the type of the grid, whose rounding decides which neighbour is the nearest. The size must be positive.
  template <typename Real>
  AxisTaps at(Real normalized, int64_t size) const {
    const auto length = static_cast<Real>(size);
    const Real exact = align_corners ? (normalized + 1) / 2 * (length - 1) : ((normalized + 1) * length - 1) / 2;
    // Infinities and NaN count as far outside.
    const double x = exact > -0x1p52 ? std::min<double>(exact, 0x1p52) : -0x1p52;
    auto below = static_cast<int64_t>(x);
    below -= x < static_cast<double>(below) ? 1 : 0;
    const double t = x - static_cast<double>(below);
    if (taps == 2) return {{padded(below, size), padded(below + 1, size)}, {1 - t, t}};
    if (taps == 1) return {{padded(below + (t > 0.5 || (t == 0.5 && below % 2 != 0) ? 1 : 0), size)}, {1}};
    const auto near = [](double d) { return (1.25 * d - 2.25) * d * d + 1; };
    const auto far = [](double d) { return -0.75 * (((d - 5) * d + 8) * d - 4); };
    return {{padded(below - 1, size), padded(below, size), padded(below + 1, size), padded(below + 2, size)},
            {far(1 + t), near(t), near(1 - t), far(2 - t)}};
  }

  int64_t padded(int64_t position, int64_t size) const {
    if (0 <= position && position < size) return position;
    if (padding == Padding::zeros) return AxisTaps::kOutside;
    if (padding == Padding::border || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
    // The mirrors stand at the centres of the outermost elements, or at their outer edges.
    const int64_t period = 2 * (align_corners ? size - 1 : size);
    const int64_t phase = (position % period + period) % period;
    return phase < size ? phase : period - phase - (align_corners ? 0 : 1);
  }

  int taps;  // along each axis: 1 for nearest, 2 for linear and 4 for cubic
  Padding padding;
  bool align_corners;
};

// One axis of a region of interest, cut into bins that each take `samples` evenly spaced samples.
struct RoiAxis {
  int64_t size;  // of the input
  float begin;
  float bin_length;
  int64_t samples;

  // Two taps. A sample up to one element outside the input reads the edge.
  AxisTaps at(int64_t bin, int64_t sample) const {
    const float x = begin + static_cast<float>(bin) * bin_length +
                    (static_cast<float>(sample) + 0.5F) * bin_length / static_cast<float>(samples);
    const bool inside = x >= -1 && x <= static_cast<float>(size);
    if (!inside) return {{AxisTaps::kOutside, AxisTaps::kOutside}, {}};
    const double clamped = std::clamp<double>(x, 0, static_cast<double>(size - 1));
    const auto below = static_cast<int64_t>(clamped);
    const double t = clamped - static_cast<double>(below);
    return {{below, std::min(below + 1, size - 1)}, {1 - t, t}};
  }
};

struct Roi {
  int64_t image;
  RoiAxis rows;
  RoiAxis columns;
};

class RoiRule {
 public:
  explicit RoiRule(const Call& call);

  // From x1, y1, x2, y2. Fails on an image outside the batch, or a box that would take absurdly many samples.
  Roi resolve(int64_t image, const float* box) const;

 private:
  RoiAxis resolve_axis(float first, float last, int64_t size, int64_t bins) const;

  Shape input_;
  int64_t height_;
  int64_t width_;
  int64_t samples_;
  float scale_;
  bool half_pixel_;
};

}  // namespace jumar
