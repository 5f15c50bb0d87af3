#include "media/taps.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/arithmetic.h"

namespace jumar::media {
namespace {

using kernels::RowFilter;

// For a target sample that covers `scale` source samples from `start`: the first that it uses, of `count`, and weights
// in any unit.
int64_t weigh(Interpolation interpolation, double start, double scale, int64_t count, std::vector<double>& weights) {
  weights.clear();
  const auto inside = [&](double place) { return std::clamp(place, 0.0, static_cast<double>(count - 1)); };
  if (interpolation == Interpolation::nearest) {
    weights.push_back(1);
    return static_cast<int64_t>(inside(start));
  }
  const double centre = start + scale / 2;
  if (interpolation == Interpolation::bilinear || interpolation == Interpolation::bilinear_from_corner) {
    const double place = inside(interpolation == Interpolation::bilinear ? centre - 0.5 : start);
    const auto first = static_cast<int64_t>(place);
    const double fraction = place - static_cast<double>(first);
    weights.push_back(1 - fraction);
    weights.push_back(fraction);
    return first;
  }
  const bool is_cubic = interpolation == Interpolation::antialiased_bicubic;
  const double stretch = std::max(scale, 1.0);
  const double reach = antialiasing_reach(is_cubic) * stretch;
  const double middle = std::clamp(centre, 0.0, static_cast<double>(count));
  const int64_t first = std::max<int64_t>(0, std::llround(middle - reach));
  for (int64_t at = first, end = std::min<int64_t>(count, std::llround(middle + reach)); at < end; ++at) {
    weights.push_back(antialiasing_weight(is_cubic, (static_cast<double>(at) + 0.5 - middle) / stretch));
  }
  return first;
}

// Covers the taps of the outputs from `first` with windows, each of which starts at the first byte still needed. Calls
// take(step, window, slot, byte, weight) for each tap, and returns the number of steps.
template <typename Take>
int64_t cover_with_windows(const SampleTaps& taps, int64_t first, int64_t offset, int64_t step, const Take& take) {
  const int64_t outputs = std::min(RowFilter::kOutputs, taps.size() - first);
  int64_t done[RowFilter::kOutputs] = {};
  const auto next_byte = [&](int64_t output) {
    const int64_t index = first + output;
    return done[output] < taps.count(index) ? offset + (taps.first(index) + done[output]) * step : INT64_MAX;
  };
  for (int64_t steps = 0;; ++steps) {
    int64_t window = INT64_MAX;
    for (int64_t output = 0; output < outputs; ++output) window = std::min(window, next_byte(output));
    if (window == INT64_MAX) return steps;
    for (int64_t slot = 0; slot < 2 * outputs; ++slot) {
      const int64_t output = slot / 2;
      const int64_t byte = next_byte(output) - window;
      if (byte < RowFilter::kWindow) take(steps, window, slot, byte, taps.weights(first + output)[done[output]++]);
    }
  }
}

}  // namespace

double antialiasing_weight(bool is_cubic, double distance) {
  const double x = std::abs(distance);
  if (!is_cubic) return std::max(0.0, 1 - x);
  // Keys' cubic with a = -0.5.
  if (x < 1) return (1.5 * x - 2.5) * x * x + 1;
  return x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0;
}

SampleTaps::SampleTaps(const Axis& axis, Interpolation interpolation, int source_shift, int target_shift) {
  // Shared chroma becomes shared chroma directly. For a target that has it at every pixel it is as if repeated first:
  // the taps are those of the pixels, and add() joins the two that read one sample.
  const int shift = std::min(source_shift, target_shift);
  const double unit = 1.0 / (1 << shift);
  const int64_t lowest = axis.source_first >> shift;
  const int64_t count = ((axis.source_first + axis.source_count - 1) >> shift) - lowest + 1;
  const double origin = axis.origin + static_cast<double>(axis.source_first - (lowest << shift));
  const int64_t first = axis.target_first >> target_shift;
  const int64_t last = (axis.target_first + axis.target_count - 1) >> target_shift;

  firsts_.reserve(last - first + 1);
  starts_.reserve(last - first + 2);
  weights_.reserve(2 * (last - first + 1));
  std::vector<double> weights;
  for (int64_t sample = first; sample <= last; ++sample) {
    const double start = origin + static_cast<double>((sample << target_shift) - axis.target_first) * axis.scale;
    const int64_t used = weigh(interpolation, start * unit, axis.scale * (1 << target_shift) * unit, count, weights);
    add(lowest + used, weights, source_shift - shift);
  }
}

void SampleTaps::add(int64_t first, const std::vector<double>& weights, int shift) {
  // Rounding the running total, not each weight, makes them add up exactly. Zeros at either end are left out.
  const double unit = (1 << kernels::kFilterBits) / std::accumulate(weights.begin(), weights.end(), 0.0);
  constexpr int64_t kLift = 1 << 16;  // makes truncation round down; lrint would be a call
  double total = kLift + 0.5;
  int64_t given = 0;
  int64_t start = first >> shift;
  for (int64_t at = first, last = first + std::ssize(weights) - 1; at <= last; ++at) {
    total += weights[at - first] * unit;
    if (at < last && (at + 1) >> shift == at >> shift) continue;
    const int64_t rounded = static_cast<int64_t>(total) - kLift;
    if (rounded == 0 && std::ssize(weights_) == starts_.back()) {
      ++start;
    } else {
      weights_.push_back(static_cast<int16_t>(rounded - given));
    }
    given = rounded;
  }
  while (weights_.back() == 0) weights_.pop_back();
  firsts_.push_back(static_cast<int32_t>(start));
  starts_.push_back(std::ssize(weights_));
  begin_ = std::min(begin_, start);
  end_ = std::max(end_, start + count(size() - 1));
}

bool SampleTaps::copies(int shift) const {
  if (std::ssize(weights_) != size()) return false;
  for (int64_t index = 0; index < size(); ++index) {
    if (firsts_[index] != firsts_[0] + (index >> shift)) return false;
  }
  return true;
}

ShuffleTables::ShuffleTables(const SampleTaps& taps, int64_t offset, int64_t step, int64_t blocks) {
  for (int64_t first = 0; first < taps.size(); first += RowFilter::kOutputs) {
    steps_ = std::max(steps_, cover_with_windows(taps, first, offset, step, [](auto...) {}));
  }
  constexpr int64_t kSlots = 2 * RowFilter::kOutputs;
  const int64_t group_size = RowFilter::kWindow * blocks;
  const int64_t step_windows = RowFilter::kVectors * blocks;
  windows_.resize(divide_up(taps.size(), group_size) * steps_ * step_windows);
  weights_.resize(windows_.size() * kSlots);
  picks_.resize(2 * weights_.size());
  for (size_t at = 1; at < picks_.size(); at += 2) picks_[at] = RowFilter::kZero;

  for (int64_t first = 0; first < taps.size(); first += RowFilter::kOutputs) {
    const int64_t vector = first % RowFilter::kWindow / RowFilter::kOutputs;
    const int64_t block = first % group_size / RowFilter::kWindow;
    const int64_t first_window = first / group_size * steps_ * step_windows + vector * blocks + block;
    cover_with_windows(taps, first, offset, step,
                       [&](int64_t number, int64_t window, int64_t slot, int64_t byte, int16_t weight) {
                         const int64_t index = first_window + number * step_windows;
                         windows_[index] = static_cast<int32_t>(window);
                         picks_[2 * (index * kSlots + slot)] = static_cast<uint8_t>(byte);
                         weights_[index * kSlots + slot] = weight;
                       });
  }
}

}  // namespace jumar::media
