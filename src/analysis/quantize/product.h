// A node that can multiply bytes: a convolution or a matrix product with constant float32 weights.
#pragma once

#include <optional>
#include <span>

#include "graph/graph.h"

namespace jumar::analysis {

class QuantizableProduct {
 public:
  static std::optional<QuantizableProduct> of(const Graph& graph, const Node& node);

  bool is_convolution() const { return is_convolution_; }
  int64_t filters() const { return filters_; }
  int64_t filter_axis() const { return is_by_channel_ ? 1 : 0; }
  int64_t taps() const { return taps_; }

  // Calls visit(index, filter, input channel) for each weight, in order.
  template <typename Visit>
  void for_each_weight(const Visit& visit) const {
    const int64_t outer = is_by_channel_ ? group_channels_ : filters_;
    const int64_t inner = is_by_channel_ ? filters_ : group_channels_;
    for (int64_t i = 0, index = 0; i < outer; ++i) {
      const int64_t first_channel = is_by_channel_ ? 0 : i / (filters_ / groups_) * group_channels_;
      for (int64_t j = 0; j < inner; ++j) {
        for (int64_t tap = 0; tap < taps_; ++tap)
          is_by_channel_ ? visit(index++, j, i) : visit(index++, i, first_channel + j);
      }
    }
  }

 private:
  bool is_convolution_ = false;
  bool is_by_channel_ = false;  // [channel][filter], and not [filter][channel][tap]
  int64_t filters_ = 0;
  int64_t groups_ = 1;
  int64_t group_channels_ = 0;
  int64_t taps_ = 1;
};

}  // namespace jumar::analysis
