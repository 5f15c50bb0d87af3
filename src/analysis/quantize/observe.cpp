#include "analysis/quantize/observe.h"

#include <algorithm>
#include <cmath>

namespace jumar::analysis {
namespace {

constexpr int64_t kBins = 2048;
constexpr double kLevels = 255;
// Other inputs have larger numbers than the samples, so clipping counts for this many times its error on those.
constexpr double kClippingWeight = 4;
constexpr float kLeastByteScale = 0x1p-90F;

template <typename Wanted>
void for_each_tensor(Graph graph, const Wanted& wanted, const Calibration& calibration,
                     FunctionRef<void(ValueId, const Tensor&)> visit) {
  graph.outputs.clear();
  for (const auto& entry : wanted) graph.outputs.push_back({std::to_string(entry.first), entry.first});
  const Model model(std::move(graph), calibration.options);
  for (const std::vector<Tensor>& sample : calibration.samples) {
    const std::vector<Tensor> tensors = model.run(sample);
    auto tensor = tensors.begin();
    for (const auto& entry : wanted) visit(entry.first, *tensor++);
    calibration.after_each_run();
  }
}

struct Histogram {
  explicit Histogram(const TensorSizes& channels) {
    for (const ChannelSizes& channel : channels) {
      lowest = std::min<double>(lowest, channel.lowest);
      highest = std::max<double>(highest, channel.highest);
    }
  }

  void add(const Tensor& tensor) {
    const double bins_per_unit = highest > lowest ? kBins / (highest - lowest) : 0;
    for (const float value : tensor.values<float>()) {
      if (value == 0 || !std::isfinite(value)) continue;  // zero is exact at any scale
      ++counts[static_cast<size_t>(std::clamp<double>((value - lowest) * bins_per_unit, 0, kBins - 1))];
    }
  }

  double error_within(double low, double high) const {
    const double step = (high - low) / kLevels;
    double error = 0;
    for (int64_t bin = 0; bin < kBins; ++bin) {
      const double value = lowest + (highest - lowest) * (static_cast<double>(bin) + 0.5) / kBins;
      const double clipped = value - std::clamp(value, low, high);
      error += static_cast<double>(counts[bin]) * (step * step / 12 + kClippingWeight * clipped * clipped);
    }
    return error;
  }

  ByteScale best_scale() const {
    double low = lowest;
    double high = highest;
    for (double* end : {&high, &low, &high}) {
      for (double least = error_within(low, high);;) {
        const double before = std::exchange(*end, *end * 0.97);
        const double error = error_within(low, high);
        if (!(error < least)) *end = before;
        if (!(error < std::exchange(least, error))) break;
      }
    }
    const double scale = std::max<double>((high - low) / kLevels, kLeastByteScale);
    return {static_cast<float>(scale), std::llround(-low / scale)};
  }

  double lowest = 0;
  double highest = 0;
  Shape counts = Shape(kBins);
};

}  // namespace

std::map<ValueId, TensorSizes> observe_channels(const Graph& graph, const std::map<ValueId, int64_t>& axes,
                                                const Calibration& calibration) {
  std::map<ValueId, TensorSizes> sizes;
  std::map<ValueId, double> counts;
  for_each_tensor(graph, axes, calibration, [&](ValueId id, const Tensor& tensor) {
    const int64_t axis = normalize_axis(axes.at(id), tensor.rank());
    const int64_t run = element_count(tensor.shape(), axis + 1, tensor.rank());
    TensorSizes& channels = sizes[id];
    channels.resize(std::max<size_t>(channels.size(), tensor.dim(axis)));
    const std::span<const float> values = tensor.values<float>();
    for (int64_t first = 0; first < tensor.count(); first += run) {
      ChannelSizes& channel = channels[first / run % tensor.dim(axis)];
      for (const float value : values.subspan(first, run)) {
        if (!std::isfinite(value)) continue;
        channel = {std::min(channel.lowest, value), std::max(channel.highest, value), channel.mean + value,
                   channel.mean_square + double{value} * value};
      }
    }
    counts[id] += static_cast<double>(element_count(tensor.shape(), 0, axis) * run);
  });
  for (auto& [id, channels] : sizes) {
    for (ChannelSizes& channel : channels) {
      channel.mean /= std::max(counts[id], 1.0);
      channel.mean_square /= std::max(counts[id], 1.0);
    }
  }
  return sizes;
}

std::map<ValueId, ByteScale> choose_byte_scales(const Graph& graph, const std::map<ValueId, TensorSizes>& sizes,
                                                const Calibration& calibration) {
  std::map<ValueId, Histogram> histograms(sizes.begin(), sizes.end());
  for_each_tensor(graph, histograms, calibration,
                  [&](ValueId id, const Tensor& tensor) { histograms.at(id).add(tensor); });
  std::map<ValueId, ByteScale> scales;
  for (const auto& [id, histogram] : histograms) scales.emplace(id, histogram.best_scale());
  return scales;
}

}  // namespace jumar::analysis
