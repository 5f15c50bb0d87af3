// At batch 1 a launch costs as much as a projection, and three small ones each leave most of the card idle. The Split
// after the merged product is only addresses, since attention reads rows at any pitch.
#include <algorithm>
#include <numeric>
#include <utility>

#include "cuda/gpu.h"
#include "graph/builder.h"
#include "graph/edit.h"
#include "ops/fused/attention.h"
#include "ops/fused/epilogue.h"
#include "ops/registry.h"
#include "passes/fold_cache.h"

namespace jumar::cuda {
namespace {

bool is_plain_projection(const Graph& graph, const Node* node) {
  return node != nullptr && graph.is_constant(node->inputs[kWeightsInput]) && !node->attributes.has("activation") &&
         node->input(kResidualInput) == kNoValue &&
         (node->input(kBiasInput) == kNoValue || graph.is_constant(node->inputs[kBiasInput]));
}

std::vector<Node*> projections_of(const Graph& graph, const Edges& edges, const Node& attention) {
  std::vector<Node*> projections;
  for (const ValueId id : std::span(attention.inputs).first(AttentionForm::kFirstMaskInput)) {
    Node* node = edges.producer(id, "jumar.Linear");
    if (is_plain_projection(graph, node) && edges.only_consumer(id) != nullptr) projections.push_back(node);
  }
  // In cross-attention the queries have another source than the keys and the values.
  const Node* last = projections.empty() ? nullptr : projections.back();
  std::erase_if(projections, [&](const Node* node) {
    return node->inputs[0] != last->inputs[0] || node->attributes.flag("transB") != last->attributes.flag("transB");
  });
  return projections;
}

// Not through propagate(), which would take an attention's sizes in the example for fixed ones.
ValueId joined_constant(Builder& builder, const std::vector<ValueId>& parts, int axis, FoldCache* folds) {
  const Node concat{.op = "Concat", .inputs = parts, .outputs = {0}, .attributes = {{"axis", axis}}};
  const std::vector<Tensor> inputs = builder.graph().tensors(parts);
  return builder.constant((folds != nullptr ? folds->evaluate(concat, inputs) : evaluate(concat, inputs))[0]);
}

void add_merged_projection(Builder& builder, std::span<Node* const> projections, FoldCache* folds) {
  Graph& graph = builder.graph();
  const bool is_transposed = projections[0]->attributes.flag("transB");
  std::vector<ValueId> weights;
  std::vector<ValueId> biases;
  std::vector<ValueId> results;
  Shape widths;
  for (const Node* node : projections) {
    weights.push_back(node->inputs[kWeightsInput]);
    widths.push_back(graph.tensor(weights.back()).dim(is_transposed ? 0 : 1));
    const ValueId bias = node->input(kBiasInput);
    biases.push_back(bias != kNoValue ? bias : builder.constant(Tensor::zeros({DataType::float32, {widths.back()}})));
    results.push_back(node->outputs[0]);
  }
  builder.set_name(projections[0]->name);
  const ValueId product =
      builder.add("jumar.Linear",
                  {projections[0]->inputs[0], joined_constant(builder, weights, is_transposed ? 0 : 1, folds),
                   joined_constant(builder, biases, 0, folds)},
                  {{"transB", is_transposed ? 1 : 0}});
  Dims shape = graph.dims(results[0]);
  shape.back() = std::accumulate(widths.begin(), widths.end(), int64_t{0});
  graph.set_type(product, DataType::float32, shape);
  for (Node* node : projections) absorb(graph.nodes.back(), *node);
  graph.nodes.push_back(
      {.op = "Split", .inputs = {product, builder.list(widths)}, .outputs = results, .attributes = {{"axis", -1}}});
}

}  // namespace

void merge_projections(Graph& graph, FoldCache* folds) {
  const Edges edges(graph);
  std::vector<std::vector<Node*>> groups;
  for (const Node& node : graph.nodes) {
    if (node.op != "jumar.Attention") continue;
    if (std::vector<Node*> group = projections_of(graph, edges, node); group.size() > 1) groups.push_back(group);
  }
  if (groups.empty()) return;
  std::vector<Node> nodes = std::exchange(graph.nodes, {});
  Builder builder(graph);
  for (const std::vector<Node*>& group : groups) add_merged_projection(builder, group, folds);
  std::erase_if(nodes, [](const Node& node) { return node.op.empty(); });
  graph.nodes.insert(graph.nodes.begin(), std::make_move_iterator(nodes.begin()), std::make_move_iterator(nodes.end()));
  sort_nodes(graph);
  remove_dead(graph);
}

}  // namespace jumar::cuda
