// Which source samples make each sample of a resized picture, along one axis, and with what weights.
#pragma once

#include <cstdint>
#include <vector>

#include "kernels/picture/rows.h"
#include "media/convert.h"

namespace jumar::media {

// How pixels of the target lie over those of the source.
struct Axis {
  int64_t source_first = 0;  // the pixels that may be read
  int64_t source_count = 0;
  int64_t target_first = 0;
  int64_t target_count = 0;
  // Source pixels for each target pixel. OpenCV divides twice, which decides the ties of `nearest`.
  double scale = 1 / (static_cast<double>(target_count) / static_cast<double>(source_count));
  double origin = 0;  // where the first target pixel starts, in pixels from source_first
};

// A run of source samples for each target sample.
class SampleTaps {
 public:
  // A shift is 1 for chroma that two pixels share.
  SampleTaps(const Axis& axis, Interpolation interpolation, int source_shift, int target_shift);

  int64_t size() const { return std::ssize(firsts_); }
  int64_t first(int64_t index) const { return firsts_[index]; }
  int64_t count(int64_t index) const { return starts_[index + 1] - starts_[index]; }
  const int16_t* weights(int64_t index) const { return weights_.data() + starts_[index]; }

  // The source samples that any of them uses.
  int64_t begin() const { return begin_; }
  int64_t end() const { return end_; }

  // Whether they only copy consecutive samples, each 1 << shift times.
  bool copies(int shift) const;

 private:
  void add(int64_t first, const std::vector<double>& weights, int shift);

  std::vector<int32_t> firsts_;
  std::vector<int64_t> starts_{0};
  std::vector<int16_t> weights_;
  int64_t begin_ = INT64_MAX;
  int64_t end_ = 0;
};

// The taps as the tables of a kernels::RowFilter, for a row that has sample i at byte offset + i * step.
class ShuffleTables {
 public:
  ShuffleTables(const SampleTaps& taps, int64_t offset, int64_t step, int64_t blocks);
  kernels::RowFilter filter() const { return {windows_.data(), picks_.data(), weights_.data(), steps_}; }

 private:
  std::vector<int32_t> windows_;
  std::vector<uint8_t> picks_;
  std::vector<int16_t> weights_;
  int64_t steps_ = 0;
};

// Pillow's filters: the weight of a pixel at a distance, and the distance from which it is 0.
double antialiasing_weight(bool is_cubic, double distance);
constexpr double antialiasing_reach(bool is_cubic) { return is_cubic ? 2 : 1; }

}  // namespace jumar::media
