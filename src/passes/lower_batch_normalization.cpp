#include <algorithm>
#include <cmath>
#include <utility>

#include "graph/edit.h"
#include "passes/outline.h"
#include "passes/rewrites.h"

namespace jumar {
namespace {

bool is_inference_with_constants(const Graph& graph, const Node& node) {
  if (node.op != "BatchNormalization" || node.attributes.flag("training_mode")) return false;
  if (node.outputs[0] == kNoValue) return false;
  if (std::any_of(node.outputs.begin() + 1, node.outputs.end(), [](ValueId id) { return id != kNoValue; }))
    return false;
  const Shape channels{graph.tensor(node.input(1)).count()};
  return std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                     [&](ValueId id) { return graph.is_constant(id) && graph.tensor(id).shape() == channels; });
}

// Appends the two nodes, unless a factor would not be finite: zero times infinity is no substitute.
bool lower(Graph& graph, const Node& node, DataType element, int64_t rank) {
  const auto parameter = [&](size_t index) { return graph.tensor(node.inputs[index]).to_vector<double>(); };
  std::vector<double> scale = parameter(1);
  std::vector<double> shift = parameter(2);
  const std::vector<double> mean = parameter(3);
  const std::vector<double> variance = parameter(4);
  const double epsilon = node.attributes.real("epsilon", 1e-5F);
  for (size_t channel = 0; channel < scale.size(); ++channel) {
    scale[channel] /= std::sqrt(variance[channel] + epsilon);
    shift[channel] -= mean[channel] * scale[channel];
    if (!std::isfinite(scale[channel])) return false;
  }

  Shape shape(rank - 1, 1);
  shape[0] = std::ssize(scale);
  const ValueId factor = graph.add_value(node.name + "/scale", Tensor::of(shape, scale, element));
  const ValueId term = graph.add_value(node.name + "/shift", Tensor::of(shape, shift, element));
  const ValueId scaled = graph.add_value(node.name + "/scaled", graph.tensor(node.outputs[0]));
  graph.nodes.push_back({.name = node.name, .op = "Mul", .inputs = {node.inputs[0], factor}, .outputs = {scaled}});
  graph.nodes.push_back(
      {.name = node.name, .op = "Add", .inputs = {scaled, term}, .outputs = {node.outputs[0]}, .merged = node.merged});
  return true;
}

}  // namespace

void lower_batch_normalization(Graph& graph) {
  const std::vector<Outline> outlines = outline_values(graph);
  for (Node& node : std::exchange(graph.nodes, {})) {
    if (is_inference_with_constants(graph, node)) {
      const Outline& input = outlines[node.inputs[0]];
      if (input.rank >= 2 && kFloats.contains(input.element) && lower(graph, node, input.element, *input.rank))
        continue;
    }
    graph.nodes.push_back(std::move(node));
  }
  remove_dead(graph);
}

}  // namespace jumar
