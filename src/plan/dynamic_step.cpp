#include "plan/dynamic_step.h"

#include "graph/edit.h"
#include "plan/control_flow.h"
#include "plan/plan_cache.h"

namespace jumar {
namespace {

// With fewer elements than this in and out, a reference kernel is done sooner than a plan is made.
constexpr int64_t kLeastPlannedElements = 1024;
// The same for the output of a mere copy, whose reference kernel moves whole runs. Loops give those new shapes and
// bounds in every iteration, and a plan of one node takes about 30 microseconds to make.
constexpr int64_t kLeastPlannedCopy = 32768;
// An input that decides a shape is part of the plan's key. Shapes, axes and pads are all shorter than this.
constexpr int64_t kMostKeyElements = 64;

Graph graph_of(Node node) {
  Graph graph;
  for (ValueId& id : node.inputs) {
    graph.inputs.push_back({.value = graph.add_value({})});
    if (id != kNoValue) id = graph.inputs.back().value;
  }
  for (ValueId& id : node.outputs) {
    if (id != kNoValue) graph.outputs.push_back({.value = id = graph.add_value({})});
  }
  graph.nodes.push_back(std::move(node));
  return graph;
}

// Runs the node as a graph of its own, which is planned for the shapes that come.
class PlannedNode {
 public:
  PlannedNode(Node node, std::span<const Tensor> constants, std::shared_ptr<Resources> resources)
      : node_(std::move(node)),
        constants_(constants.begin(), constants.end()),
        plans_(graph_of(node_), std::move(resources), constants) {}

  std::vector<Tensor> run(std::span<const Tensor> inputs) {
    if (is_small(inputs)) return evaluate(node_, inputs);
    const std::optional<OperandMask> by_value = deciding_inputs(inputs);
    if (!by_value) return evaluate(node_, inputs);

    std::vector<Tensor> results = plans_.run(inputs, {.by_value = *by_value});
    for (size_t index = 0; index < node_.outputs.size(); ++index) {
      if (node_.outputs[index] == kNoValue) results.emplace(results.begin() + static_cast<int64_t>(index));
    }
    return results;
  }

 private:
  bool is_small(std::span<const Tensor> inputs) const {
    int64_t count = 0;
    if (const std::optional<TensorTypes> types = infer_types(node_, inputs)) {
      for (const TensorType& type : *types) count += type.count();
      if (count == 0) return true;
      if (node_.op == "Slice" || node_.op == "Gather" || node_.op == "Concat") return count < kLeastPlannedCopy;
    }
    for (const Tensor& input : inputs) count += input.count();
    return count < kLeastPlannedElements;
  }

  bool has_static_types(std::span<const Tensor> known) const {
    return operator_of(node_).shape != nullptr ? infer_types(node_, known).has_value()
                                               : expand_node(node_, known).has_value();
  }

  // The inputs whose values the output types depend on. Nothing if one of those is too large for a key.
  std::optional<OperandMask> deciding_inputs(std::span<const Tensor> inputs) const {
    std::vector<Tensor> known = constants_;
    OperandMask small = 0;
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (known[index].present() || !inputs[index].present()) continue;
      known[index] = Tensor::placeholder(inputs[index].type());
      if (inputs[index].count() <= kMostKeyElements) small |= operand_bit(index);
    }
    if (has_static_types(known)) return 0;

    // Reveals all the small ones, and then hides again each that makes no difference.
    std::vector<Tensor> revealed = known;
    for (size_t index = 0; index < inputs.size(); ++index) {
      if ((small & operand_bit(index)) != 0) revealed[index] = inputs[index];
    }
    if (!has_static_types(revealed)) return std::nullopt;
    OperandMask deciding = 0;
    for (size_t index = 0; index < inputs.size(); ++index) {
      if ((small & operand_bit(index)) == 0) continue;
      revealed[index] = known[index];
      if (has_static_types(revealed)) continue;
      revealed[index] = inputs[index];
      deciding |= operand_bit(index);
    }
    return deciding;
  }

  Node node_;
  std::vector<Tensor> constants_;
  PlanCache plans_;
};

bool gains_from_a_plan(const Operator& row) {
  const bool computes = row.behaviour == Behaviour::plain || row.behaviour == Behaviour::elementwise;
  return computes && (row.shape != nullptr || row.expand != nullptr);
}

}  // namespace

Evaluation bind_dynamic(const Node& node, std::span<const Tensor> constants,
                        const std::shared_ptr<Resources>& resources) {
  const Operator& row = operator_of(node);
  Node copy = node;
  own_constants(copy.attributes);
  if (row.behaviour == Behaviour::control_flow) return bind_control_flow(std::move(copy), constants, resources);
  if (!uses_cpu_kernels(resources->options) || !gains_from_a_plan(row)) {
    return [copy = std::move(copy)](std::span<const Tensor> inputs) { return evaluate(copy, inputs); };
  }
  return [planned = std::make_shared<PlannedNode>(std::move(copy), constants, resources)](
             std::span<const Tensor> inputs) { return planned->run(inputs); };
}

}  // namespace jumar
