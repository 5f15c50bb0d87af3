#include "cpu/conv/winograd_filters.h"

#include "base/memory.h"
#include "kernels/conv/winograd.h"

namespace jumar::cpu {
namespace {

std::vector<double> tap_weights(const TileAxis& axis, int point, int phase) {
  std::vector<double> weights(axis.conv.kernel);
  for (int64_t tap = phase; tap < axis.conv.kernel; tap += axis.conv.stride) {
    weights[tap] =
        kernels::WinogradPoints{axis.points}.filter_weight(point, static_cast<int>(tap / axis.conv.stride), axis.taps);
  }
  return weights;
}

}  // namespace

WinogradFilters::WinogradFilters(const WinogradTiling& tiling, int64_t channels, const kernels::GemmKernels& gemm)
    : gemm_(&gemm), channels_(channels), taps_(tiling.height.conv.kernel * tiling.width.conv.kernel) {
  const auto& [height, width] = tiling;
  for (int point = 0; point < tiling.points(); ++point) {
    for (int phase = 0; phase < tiling.phases(); ++phase) {
      if (!tiling.uses(point, phase)) continue;
      const std::vector<double> across = tap_weights(width, point % width.points, phase % width.phases);
      for (const double down : tap_weights(height, point / width.points, phase / width.phases)) {
        for (const double weight : across) matrix_.push_back(static_cast<float>(down * weight));
      }
    }
  }
}

void WinogradFilters::transform(const float* source, const BlockedProduct::Panel& panel, float* target) const {
  // As many as the largest filter has, for the widest panel.
  constexpr int64_t kTapsAtOnce = 4 * kernels::kMostPoints * kernels::kMostPoints;
  alignas(kAlignment) float taps[kTapsAtOnce * 64];
  const int64_t step = kTapsAtOnce / taps_;
  for (int64_t first = 0; first < channels_; first += step) {
    const int64_t count = std::min(step, channels_ - first);
    gemm_->pack({source + (panel.column * channels_ + first) * taps_, 1, channels_ * taps_}, count * taps_,
                panel.columns, taps);
    gemm_->multiply_series({.a = matrix_.data(),
                            .a_pitch = taps_,
                            .segment_length = taps_,
                            .b = taps,
                            .c = target + first * panel.width,
                            .c_pitch = channels_ * panel.width,
                            .rows = std::ssize(matrix_) / taps_,
                            .columns = panel.width},
                           count, 0, panel.width);
  }
}

}  // namespace jumar::cpu
