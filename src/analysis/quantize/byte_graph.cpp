#include "analysis/quantize/byte_graph.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/quantize/product.h"
#include "graph/builder.h"
#include "graph/edit.h"

namespace jumar::analysis {
namespace {

constexpr float kLargestByteWeight = 127;
constexpr float kLeastWeightScale = 0x1p-90F;

// Neighbouring pixels are alike, so the errors of a window's taps add up. The closest calls are rounded the other way,
// until their sum is small.
void round_window(std::span<const float> reals, float scale, int8_t* bytes) {
  const auto error = [&](size_t tap) { return static_cast<float>(bytes[tap]) - reals[tap] / scale; };
  float sum = 0;
  for (size_t tap = 0; tap < reals.size(); ++tap) {
    bytes[tap] = static_cast<int8_t>(std::nearbyint(reals[tap] / scale));
    sum += error(tap);
  }
  const int8_t change = sum > 0 ? -1 : 1;
  for (int64_t flips = std::llround(std::fabs(sum)); reals.size() > 1 && flips > 0; --flips) {
    size_t closest = 0;
    for (size_t tap = 1; tap < reals.size(); ++tap)
      closest = error(tap) * change < error(closest) * change ? tap : closest;
    if (std::abs(bytes[closest] + change) <= kLargestByteWeight) bytes[closest] += change;
  }
}

// Takes the drifts out of the product's own bias, or of the constant that is added next. Others keep theirs.
void correct_bias(Graph& graph, const Edges& edges, Node& product, std::span<const float> drifts) {
  Node* add = product.op == "MatMul" ? edges.only_consumer(product.outputs[0], "Add") : nullptr;
  if (product.op == "Conv" && product.input(2) == kNoValue) {
    product.inputs.resize(2);
    product.inputs.push_back(graph.add_value({}, Tensor::zeros({DataType::float32, {std::ssize(drifts)}})));
  }
  if (add == nullptr && product.inputs.size() < 3) return;
  ValueId& id = add == nullptr ? product.inputs[2] : add->inputs[add->inputs[0] == product.outputs[0] ? 1 : 0];
  const float beta = product.attributes.real("beta", 1);
  if (!graph.is_constant(id) || graph.tensor(id).shape() != Shape{std::ssize(drifts)} || beta == 0) return;
  Tensor bias = graph.tensor(id).clone();
  for (size_t filter = 0; filter < drifts.size(); ++filter) {
    bias.values<float>()[filter] -= drifts[filter] * product.attributes.real("alpha", 1) / beta;
  }
  id = graph.add_value(graph.values[id].name, std::move(bias));
}

}  // namespace

ByteGraph::ByteGraph(Graph graph, const Calibration& calibration) : graph_(std::move(graph)) {
  std::map<ValueId, int64_t> axes;
  for (size_t index = 0; index < graph_.nodes.size(); ++index) {
    const auto product = QuantizableProduct::of(graph_, node(index));
    if (!product) continue;
    const int64_t axis = product->is_convolution() ? 1 : -1;
    if (axes.emplace(node(index).inputs[0], axis).first->second == axis) products_.push_back(index);
  }
  for (const auto& [id, source] : shared_bytes(products_)) axes.emplace(id, 1);
  const std::map<ValueId, TensorSizes> sizes = observe_channels(graph_, axes, calibration);
  scales_ = choose_byte_scales(graph_, sizes, calibration);
  for (const size_t index : products_) weights_[index] = round_weights(node(index), sizes.at(node(index).inputs[0]));
}

ByteGraph::Weights ByteGraph::round_weights(const Node& node, const TensorSizes& input) const {
  const QuantizableProduct product = QuantizableProduct::of(graph_, node).value();
  const Tensor& source = graph_.tensor(node.inputs[1]);
  const std::span<const float> reals = source.values<float>();
  std::vector<float> scales(product.filters(), kLeastWeightScale);
  product.for_each_weight([&](int64_t index, int64_t filter, int64_t /*channel*/) {
    scales[filter] = std::max(scales[filter], std::fabs(reals[index]) / kLargestByteWeight);
  });
  Weights weights{Tensor({DataType::int8, source.shape()}), Tensor::of({product.filters()}, scales),
                  std::vector<float>(product.filters())};
  const std::span<int8_t> bytes = weights.bytes.values<int8_t>();
  product.for_each_weight([&](int64_t index, int64_t filter, int64_t channel) {
    if (index % product.taps() == 0) round_window(reals.subspan(index, product.taps()), scales[filter], &bytes[index]);
    const float rounded = bytes[index];
    weights.drifts[filter] += (rounded * scales[filter] - reals[index]) * static_cast<float>(input[channel].mean);
  });
  return weights;
}

// Between convolutions, pooling and residual sums stay in bytes too. The stream that runs past matrix products, as in a
// transformer, has outliers and stays in floats.
std::map<ValueId, ValueId> ByteGraph::shared_bytes(std::span<const size_t> chosen) const {
  Graph graph = graph_;
  const Edges edges(graph);
  std::map<ValueId, ValueId> shared;
  std::set<ValueId> results;
  for (const size_t index : chosen) {
    if (node(index).op != "Conv") continue;
    shared.emplace(node(index).inputs[0], node(index).inputs[0]);
    results.insert(node(index).outputs[0]);
  }
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!shared.contains(node->output(0))) continue;
    const bool is_clamp = node->op == "Relu" || node->op == "Clip";
    if ((node->op == "MaxPool" && node->outputs.size() == 1) && edges.only_consumer(node->inputs[0]) != nullptr) {
      shared.emplace(node->inputs[0], shared[node->outputs[0]]);
    }
    const Node* sum =
        is_clamp && edges.only_consumer(node->inputs[0]) != nullptr ? edges.producer(node->inputs[0]) : &*node;
    const auto is_near_bytes = [&](ValueId id) { return shared.contains(id) || results.contains(id); };
    if (sum == nullptr || sum->op != "Add" || !std::ranges::all_of(sum->inputs, is_near_bytes)) continue;
    for (const ValueId id : sum->inputs) shared.emplace(id, id);
  }
  return shared;
}

Graph ByteGraph::with_bytes_in(std::span<const size_t> chosen) const {
  const std::map<ValueId, ValueId> shared = shared_bytes(chosen);
  Graph graph = graph_;
  const Edges edges(graph);
  for (const size_t index : chosen) correct_bias(graph, edges, graph.nodes[index], weights_.at(index).drifts);

  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  Builder builder(graph);
  std::map<ValueId, ValueId> rounded;
  const auto through_bytes = [&](ValueId id) {
    if (!rounded.contains(id)) {
      const auto [scale, zero] = scales_.at(shared.contains(id) ? shared.at(id) : id);
      const ValueId step = builder.scalar(scale);
      const ValueId origin = builder.scalar(static_cast<double>(zero), DataType::uint8);
      rounded[id] = builder.add("DequantizeLinear", {builder.add("QuantizeLinear", {id, step, origin}), step, origin});
    }
    return rounded[id];
  };
  for (size_t index = 0; index < nodes.size(); ++index) {
    Node& node = nodes[index];
    const bool is_chosen = std::ranges::count(chosen, index) != 0;
    // A product that is kept in floats reads floats.
    for (ValueId& id : weights_.contains(index) ? std::span<ValueId>() : node.inputs) {
      if (shared.contains(id)) id = through_bytes(id);
    }
    if (is_chosen) {
      const Weights& weights = weights_.at(index);
      const int64_t axis = QuantizableProduct::of(graph_, this->node(index)).value().filter_axis();
      node.inputs[0] = through_bytes(node.inputs[0]);
      node.inputs[1] = builder.add(
          "DequantizeLinear", {builder.constant(weights.bytes), builder.constant(weights.scales)}, {{"axis", axis}});
    }
    graph.nodes.push_back(std::move(node));
  }
  remove_dead(graph);
  return graph;
}

}  // namespace jumar::analysis
