// Writes a model in ONNX's QDQ form, for any choice of its products: unsigned activations with one scale each, and
// signed weights with a scale for each filter.
#pragma once

#include "analysis/quantize/observe.h"

namespace jumar::analysis {

class ByteGraph {
 public:
  ByteGraph(Graph graph, const Calibration& calibration);

  const std::vector<size_t>& products() const { return products_; }  // among the nodes
  const Node& node(size_t index) const { return graph_.nodes[index]; }

  Graph with_bytes_in(std::span<const size_t> chosen) const;

 private:
  struct Weights {
    Tensor bytes;
    Tensor scales;
    std::vector<float> drifts;  // what rounding them adds to the mean of each filter's output
  };

  // The tensors that are bytes for all their readers, each with the tensor whose scale it takes.
  std::map<ValueId, ValueId> shared_bytes(std::span<const size_t> chosen) const;
  Weights round_weights(const Node& node, const TensorSizes& input) const;

  Graph graph_;
  std::vector<size_t> products_;
  std::map<size_t, Weights> weights_;
  std::map<ValueId, ByteScale> scales_;
};

}  // namespace jumar::analysis
