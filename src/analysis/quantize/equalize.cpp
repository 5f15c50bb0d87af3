#include "analysis/quantize/equalize.h"

#include <algorithm>
#include <cmath>

#include "analysis/quantize/product.h"
#include "graph/edit.h"

namespace jumar::analysis {
namespace {

// A channel that is silent in the samples may not be so later.
constexpr double kLeastShareOfRange = 1.0 / 16;
// A multiplication of its own costs a pass over the tensor, so it must remove this share of the noise.
constexpr double kLeastGainOfPass = 0.6;
constexpr double kLeastGain = 0.05;

using Factors = std::vector<float>;

class Equalizer {
 public:
  explicit Equalizer(Graph& graph) : graph_(graph), edges_(graph) {}

  // The products that read each tensor, unless they disagree on its channels.
  std::map<ValueId, int64_t> channel_axes() const {
    std::map<ValueId, int64_t> axes;
    for (const Node& node : graph_.nodes) {
      const auto product = QuantizableProduct::of(graph_, node);
      if (product) axes.emplace(node.inputs[0], product->is_convolution() ? 1 : -1);
    }
    return axes;
  }

  void equalize(ValueId id, int64_t axis, const TensorSizes& channels) {
    std::vector<Node*> readers;
    for (Node* node : edges_.consumers(id)) {
      const auto product = QuantizableProduct::of(graph_, *node);
      if (product && node->inputs[0] == id && product->is_convolution() == (axis == 1)) readers.push_back(node);
    }
    Node* const source =
        readers.size() == edges_.consumers(id).size() && !edges_.is_output(id) ? scalable_source(id, axis) : nullptr;
    // Between convolutions, a pass of its own would also turn bytes into floats.
    if (source == nullptr && axis == 1 && stays_in_bytes(id)) return;
    Factors best;
    double least = (1 - (source != nullptr ? kLeastGain : kLeastGainOfPass)) *
                   noise(readers, channels, Factors(channels.size(), 1));
    for (const double strength : {0.25, 0.5, 0.75, 1.0}) {
      Factors factors = factors_for(channels, strength);
      if (const double own = noise(readers, channels, factors); own < least) {
        least = own;
        best = std::move(factors);
      }
    }
    if (best.empty()) return;
    for (Node* reader : readers)
      scale_weights(*reader, [&](int64_t /*filter*/, int64_t channel) { return best[channel]; });
    source != nullptr ? divide_filters(*source, best) : divide_by_node(id, readers, best);
  }

  void finish() {
    graph_.nodes.insert(graph_.nodes.end(), added_.begin(), added_.end());
    sort_nodes(graph_);
    remove_dead(graph_);
  }

 private:
  bool stays_in_bytes(ValueId id) const {
    const Node* producer = edges_.producer(id);
    return producer != nullptr && (producer->op == "Relu" || producer->op == "Add" || producer->op == "MaxPool");
  }

  // The convolution whose filters are the tensor's channels, with nothing between that minds their scale.
  Node* scalable_source(ValueId id, int64_t axis) const {
    Node* node = edges_.producer(id);
    while (node != nullptr && (node->op == "Relu" || node->op == "LeakyRelu" || node->op == "MaxPool")) {
      node = edges_.only_consumer(node->inputs[0]) != nullptr ? edges_.producer(node->inputs[0]) : nullptr;
    }
    const bool fits = node != nullptr && axis == 1 && node->op == "Conv" && QuantizableProduct::of(graph_, *node);
    return fits && (node->input(2) == kNoValue || graph_.is_constant(node->inputs[2])) ? node : nullptr;
  }

  static Factors factors_for(const TensorSizes& channels, double strength) {
    const auto range = [](const ChannelSizes& channel) { return std::max<double>(channel.highest, -channel.lowest); };
    Factors ranges(channels.size());
    std::ranges::transform(channels, ranges.begin(), range);
    std::ranges::sort(ranges);
    const double usual = ranges[ranges.size() * 3 / 4];
    Factors factors;
    for (const ChannelSizes& channel : channels) {
      factors.push_back(
          usual > 0 ? static_cast<float>(std::pow(std::max(range(channel) / usual, kLeastShareOfRange), strength)) : 1);
    }
    return factors;
  }

  // Of rounding both operands, summed over the readers' outputs, but for a constant factor.
  double noise(std::span<Node* const> readers, const TensorSizes& channels, const Factors& factors) const {
    double low = 0;
    double high = 0;
    for (size_t channel = 0; channel < channels.size(); ++channel) {
      low = std::min<double>(low, channels[channel].lowest / factors[channel]);
      high = std::max<double>(high, channels[channel].highest / factors[channel]);
    }
    double total = 0;
    for (const Node* reader : readers) {
      const QuantizableProduct product = QuantizableProduct::of(graph_, *reader).value();
      const std::span<const float> weights = graph_.tensor(reader->inputs[1]).values<float>();
      std::vector<double> largest(product.filters());
      std::vector<double> energies(product.filters());
      product.for_each_weight([&](int64_t index, int64_t filter, int64_t channel) {
        const double weight = std::fabs(weights[index]) * factors[channel];
        total += weight * weight * (high - low) * (high - low);
        largest[filter] = std::max(largest[filter], weight);
        energies[filter] += channels[channel].mean_square / factors[channel] / factors[channel];
      });
      for (size_t filter = 0; filter < largest.size(); ++filter)
        total += 4 * largest[filter] * largest[filter] * energies[filter];
    }
    return total;
  }

  template <typename Factor>
  void scale_weights(Node& node, const Factor& factor) {
    Tensor scaled = graph_.tensor(node.inputs[1]).clone();
    const std::span<float> weights = scaled.values<float>();
    QuantizableProduct::of(graph_, node).value().for_each_weight([&](int64_t index, int64_t filter, int64_t channel) {
      weights[index] *= factor(filter, channel);
    });
    node.inputs[1] = graph_.add_value(graph_.values[node.inputs[1]].name, std::move(scaled));
  }

  void divide_filters(Node& conv, const Factors& factors) {
    scale_weights(conv, [&](int64_t filter, int64_t /*channel*/) { return 1 / factors[filter]; });
    graph_.values[conv.outputs[0]].name.clear();
    if (conv.input(2) == kNoValue) return;
    Tensor bias = graph_.tensor(conv.inputs[2]).clone();
    for (size_t filter = 0; filter < factors.size(); ++filter) bias.values<float>()[filter] /= factors[filter];
    conv.inputs[2] = graph_.add_value({}, std::move(bias));
  }

  void divide_by_node(ValueId id, std::span<Node* const> readers, Factors factors) {
    for (float& factor : factors) factor = 1 / factor;
    Shape shape(readers[0]->op == "Conv" ? graph_.tensor(readers[0]->inputs[1]).rank() - 1 : 1, 1);
    shape[0] = std::ssize(factors);
    const ValueId divided = graph_.add_value({});
    added_.push_back(
        {.op = "Mul", .inputs = {id, graph_.add_value({}, Tensor::of(shape, factors))}, .outputs = {divided}});
    for (Node* reader : readers) reader->inputs[0] = divided;
  }

  Graph& graph_;
  Edges edges_;
  std::vector<Node> added_;
};

}  // namespace

void equalize_channels(Graph& graph, const Calibration& calibration) {
  Equalizer equalizer(graph);
  const std::map<ValueId, int64_t> axes = equalizer.channel_axes();
  for (const auto& [id, channels] : observe_channels(graph, axes, calibration))
    equalizer.equalize(id, axes.at(id), channels);
  equalizer.finish();
}

}  // namespace jumar::analysis
