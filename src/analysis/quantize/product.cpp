#include "analysis/quantize/product.h"

#include <algorithm>
#include <cmath>

#include "passes/quantized_weights.h"

namespace jumar::analysis {

std::optional<QuantizableProduct> QuantizableProduct::of(const Graph& graph, const Node& node) {
  const bool is_convolution = node.op == "Conv";
  if ((!is_convolution && node.op != "MatMul" && node.op != "Gemm") || node.attributes.flag("transA"))
    return std::nullopt;
  const Tensor& weights = graph.tensor(node.inputs[1]);
  const bool is_by_channel = !is_convolution && !node.attributes.flag("transB");
  if (weights.element() != DataType::float32 || !fits_integer_product(weights, is_convolution, !is_by_channel) ||
      graph.is_constant(node.inputs[0]) ||
      !std::ranges::all_of(weights.values<float>(), [](float w) { return std::isfinite(w); })) {
    return std::nullopt;
  }
  QuantizableProduct product;
  product.is_convolution_ = is_convolution;
  product.is_by_channel_ = is_by_channel;
  product.filters_ = weights.dim(is_by_channel ? 1 : 0);
  product.groups_ = node.attributes.integer("group", 1);
  product.group_channels_ = weights.dim(is_by_channel ? 0 : 1);
  product.taps_ = element_count(weights.shape(), 2, weights.rank());
  return product;
}

}  // namespace jumar::analysis
