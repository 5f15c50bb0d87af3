#include <cmath>

#include "graph/edit.h"
#include "passes/rewrites.h"

namespace jumar {
namespace {

// A node of one variable and one float32 constant.
struct Step {
  Node* node;
  ValueId variable;
  Tensor constant;
};

std::optional<Step> as_step(const Graph& graph, Node* node) {
  if (node == nullptr) return std::nullopt;
  const size_t constant = graph.is_constant(node->inputs[0]) ? 0 : 1;
  const Tensor& tensor = graph.tensor(node->inputs[constant]);
  if (!tensor.has_data() || tensor.element() != DataType::float32) return std::nullopt;
  return Step{node, node->inputs[1 - constant], tensor};
}

// The step that makes the variable of `step` for it alone, with a constant of the same shape.
std::optional<Step> step_before(const Graph& graph, const Edges& edges, const std::optional<Step>& step,
                                std::string_view op) {
  if (!step || edges.only_consumer(step->variable) == nullptr) return std::nullopt;
  std::optional<Step> before = as_step(graph, edges.producer(step->variable, op));
  return before && before->constant.shape() == step->constant.shape() ? before : std::nullopt;
}

}  // namespace

void merge_scales(Graph& graph) {
  const Edges edges(graph);
  for (Node& node : graph.nodes) {
    const auto second_add = as_step(graph, node.op == "Add" ? &node : nullptr);
    const auto second_mul = step_before(graph, edges, second_add, "Mul");
    const auto first_add = step_before(graph, edges, second_mul, "Add");
    const auto first_mul = step_before(graph, edges, first_add, "Mul");
    if (!first_mul) continue;

    Tensor scale = first_mul->constant.clone();
    Tensor shift = first_add->constant.clone();
    bool is_finite = true;
    for (int64_t i = 0; i < scale.count(); ++i) {
      const float factor = second_mul->constant.values<float>()[i];
      float& product = scale.values<float>()[i];
      float& sum = shift.values<float>()[i];
      product *= factor;
      sum = std::fma(sum, factor, second_add->constant.values<float>()[i]);
      is_finite = is_finite && std::isfinite(product) && std::isfinite(sum);
    }
    if (!is_finite) continue;

    // The later two stay, so that the edges still hold for a longer chain.
    second_mul->node->inputs = {first_mul->variable, graph.add_value(node.name + "/scale", std::move(scale))};
    node.inputs = {second_add->variable, graph.add_value(node.name + "/shift", std::move(shift))};
    graph.values[second_add->variable].name.clear();  // it no longer holds the model's tensor of that name
    absorb(*second_mul->node, *first_mul->node);
    absorb(node, *first_add->node);
  }
  remove_dead(graph);
}

}  // namespace jumar
