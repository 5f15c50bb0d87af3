// What a model's tensors hold on the calibration samples. Numbers that are not finite are passed over.
#pragma once

#include <map>
#include <vector>

#include "engine/model.h"

namespace jumar::analysis {

struct Calibration {
  std::span<const std::vector<Tensor>> samples;  // each has all the model's inputs
  EngineOptions options;
  FunctionRef<void()> after_each_run;
};

struct ChannelSizes {
  float lowest = 0;  // a range always holds zero, which padding needs
  float highest = 0;
  double mean = 0;
  double mean_square = 0;
};
using TensorSizes = std::vector<ChannelSizes>;

// `axes` has the axis of the channels, for each tensor that is wanted.
std::map<ValueId, TensorSizes> observe_channels(const Graph& graph, const std::map<ValueId, int64_t>& axes,
                                                const Calibration& calibration);

// real = (byte - zero) * scale
struct ByteScale {
  float scale;
  int64_t zero;
};
// Those with the least squared error, which may clip the rarest large numbers.
std::map<ValueId, ByteScale> choose_byte_scales(const Graph& graph, const std::map<ValueId, TensorSizes>& sizes,
                                                const Calibration& calibration);

}  // namespace jumar::analysis
