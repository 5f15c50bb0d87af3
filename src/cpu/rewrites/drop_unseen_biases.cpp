#include <algorithm>
#include <cmath>

#include "cpu/rewrites/patterns.h"
#include "cpu/rewrites/rewrite.h"
#include "ops/fused/epilogue.h"

namespace jumar {
namespace {

// A smaller term rounds to zero in float32.
constexpr double kVanishingTerm = 0x1p-150;
// A term of this share of the bias is lost in its rounding, even among 2^30 such terms.
constexpr double kLostShare = 0x1p-56;

bool has_constant_filters(const Graph& graph, const Node& node) {
  return node.op == "nhwc.Conv" && graph.is_constant(node.inputs[kWeightsInput]) &&
         graph.tensor(node.inputs[kWeightsInput]).element() == DataType::float32;
}

std::span<const float> filter_of(const Tensor& weights, int64_t filter) {
  const int64_t length = weights.count() / weights.dim(0);
  return weights.values<float>().subspan(filter * length, length);
}

class ChannelReaders {
 public:
  explicit ChannelReaders(Graph& graph) : graph_(graph), edges_(graph) {}

  // Whether a change of this size in one channel of a value would be rounded away by all that read it.
  bool ignore(ValueId id, int64_t channel, double change) const {
    const auto ignores = [&](const Node* reader) {
      if (std::ranges::count(reader->inputs, id) != 1) return false;
      if (has_constant_filters(graph_, *reader))
        return reader->inputs[0] == id && filters_ignore(*reader, channel, change);
      return passes_on(*reader, id) && ignore(reader->outputs[0], channel, change);
    };
    return std::ranges::count(graph_.outputs, id, &Port::value) == 0 &&
           std::ranges::all_of(edges_.consumers(id), ignores);
  }

 private:
  bool filters_ignore(const Node& conv, int64_t channel, double change) const {
    const Tensor& weights = graph_.tensor(conv.inputs[kWeightsInput]);
    const Tensor& bias = graph_.tensor(conv.input(kBiasInput));
    const int64_t filters = weights.dim(0) / conv.attributes.integer("group", 1);
    const int64_t taps = element_count(weights.shape(), 2, weights.rank());
    const int64_t first = channel / weights.dim(1) * filters;
    for (int64_t filter = first; filter < first + filters; ++filter) {
      const double lost =
          std::max(kVanishingTerm, bias.has_data() ? kLostShare * std::fabs(bias.values<float>()[filter]) : 0);
      const auto is_lost = [&](float weight) { return std::fabs(weight) * change < lost; };
      if (!std::ranges::all_of(filter_of(weights, filter).subspan(channel % weights.dim(1) * taps, taps), is_lost))
        return false;
    }
    return true;
  }

  // The mean and the gate of a squeeze-and-excite block keep channels apart, and enlarge nothing.
  bool passes_on(const Node& reader, ValueId id) const {
    if (!graph_.has_elements(reader.outputs[0]) || graph_.tensor(reader.outputs[0]).rank() != 4) return false;
    if (reader.op == "ReduceMean") {
      return graph_.is_constant(reader.input(1)) && graph_.tensor(reader.input(1)).to_vector<int64_t>() == Shape{1, 2};
    }
    if (reader.op != "Mul" || !graph_.same_type(id, reader.outputs[0])) return false;
    const Node* gate = edges_.producer(Patterns::other_input(reader, id));
    return gate != nullptr && gate->op == "nhwc.Conv" && gate->attributes.text("activation", "").ends_with("Sigmoid");
  }

  const Graph& graph_;
  Edges edges_;
};

}  // namespace

void drop_unseen_biases(Graph& graph) {
  const ChannelReaders readers(graph);
  for (Node& conv : graph.nodes) {
    if (!has_constant_filters(graph, conv) || !graph.is_constant(conv.input(kBiasInput))) continue;
    if (conv.input(kResidualInput) != kNoValue || conv.input(kSlopesInput) != kNoValue) continue;
    // No activation is steeper than this near zero.
    const double slope = conv.attributes.text("activation", "") == "Clip"
                             ? 1
                             : std::max(1.0F, std::fabs(conv.attributes.real("alpha", 0)));
    const Tensor bias = graph.tensor(conv.inputs[kBiasInput]);
    Tensor cleaned;
    for (int64_t filter = 0; filter < bias.count(); ++filter) {
      const float own = bias.values<float>()[filter];
      if (std::fpclassify(own) != FP_SUBNORMAL) continue;
      const std::span<const float> weights = filter_of(graph.tensor(conv.inputs[kWeightsInput]), filter);
      if (std::ranges::count(weights, 0.0F) != std::ssize(weights)) continue;
      if (!readers.ignore(conv.outputs[0], filter, slope * std::fabs(own))) continue;
      if (!cleaned.present()) cleaned = bias.clone();
      cleaned.values<float>()[filter] = 0;
    }
    if (cleaned.present()) conv.inputs[kBiasInput] = graph.add_value({}, std::move(cleaned));
  }
}

}  // namespace jumar
