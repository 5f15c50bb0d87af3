#include "passes/outline.h"

#include <algorithm>

#include "base/text.h"
#include "ops/registry.h"

namespace jumar {
namespace {

// The first output has the type and rank of the first input.
constexpr std::string_view kPreserving =
    "AveragePool BatchNormalization Concat CumSum DepthToSpace Dropout GlobalAveragePool GlobalLpPool "
    "GlobalMaxPool GroupNormalization Identity InstanceNormalization LRN LayerNormalization LogSoftmax LpNormalization "
    "LpPool MaxPool Pad Resize Slice Softmax SpaceToDepth Split Tile Transpose Upsample";
// The same type, but another rank.
constexpr std::string_view kReshaping = "Expand Gather MatMul Reshape Squeeze Unsqueeze";
// Element-wise, with a result that need not have the first input's type.
constexpr std::string_view kRetyping =
    "BitCast CastLike DequantizeLinear Equal Greater GreaterOrEqual IsInf IsNaN Less LessOrEqual QuantizeLinear Where";

class Outliner {
 public:
  explicit Outliner(const Graph& graph) : graph_(graph), outlines_(graph.values.size()) {}

  std::vector<Outline> run() {
    for (const Port& port : graph_.inputs) {
      outlines_[port.value].element = port.element;
      if (port.shape) outlines_[port.value].rank = std::ssize(*port.shape);
    }
    for (size_t id = 0; id < outlines_.size(); ++id) {
      if (const Tensor& tensor = graph_.values[id].tensor; tensor.present()) {
        outlines_[id] = {tensor.element(), tensor.rank()};
      }
    }
    for (const Node& node : graph_.nodes) {
      const size_t alike = node.op == "Split" ? node.outputs.size() : 1;
      for (size_t index = 0; index < alike; ++index) {
        const ValueId id = node.output(index);
        if (id != kNoValue && !graph_.tensor(id).present()) outlines_[id] = first_output(node);
      }
    }
    return std::move(outlines_);
  }

 private:
  Outline input(const Node& node, size_t index) const {
    return node.input(index) == kNoValue ? Outline() : outlines_[node.input(index)];
  }

  std::optional<int64_t> broadcast_rank(const Node& node) const {
    int64_t rank = 0;
    for (const ValueId id : node.inputs) {
      if (id == kNoValue) continue;
      if (!outlines_[id].rank) return std::nullopt;
      rank = std::max(rank, *outlines_[id].rank);
    }
    return rank;
  }

  Outline first_output(const Node& node) const try {
    const auto among = [&](const std::vector<std::string_view>& ops) { return std::ranges::count(ops, node.op) > 0; };
    const Outline first = input(node, 0);
    if (node.op == "Conv" || node.op == "ConvTranspose") return input(node, 1);
    if (node.op == "Gemm") return {input(node, 1).element, 2};
    if (node.op == "Flatten") return {first.element, 2};
    if (node.op == "MatMul" && first.rank >= 2 && input(node, 1).rank >= 2)
      return {first.element, broadcast_rank(node)};
    if (node.op == "Reshape" && graph_.tensor(node.input(1)).present()) {
      return {first.element, graph_.tensor(node.input(1)).count()};
    }
    if (node.op == "Cast") return {data_type_from_onnx(node.attributes.integer("to")), first.rank};
    if (among(preserving_)) return first;
    if (among(reshaping_)) return {first.element};
    if (among(retyping_)) return {};
    if (operator_of(node).behaviour == Behaviour::elementwise) return {first.element, broadcast_rank(node)};
    return {};
  } catch (const Error& error) {
    node.rethrow(error);
  }

  const Graph& graph_;
  std::vector<Outline> outlines_;
  std::vector<std::string_view> preserving_ = split(kPreserving, ' ');
  std::vector<std::string_view> reshaping_ = split(kReshaping, ' ');
  std::vector<std::string_view> retyping_ = split(kRetyping, ' ');
};

}  // namespace

std::vector<Outline> outline_values(const Graph& graph) { return Outliner(graph).run(); }

}  // namespace jumar
