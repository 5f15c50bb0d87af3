// PyTorch exports GroupNorm as an InstanceNormalization between two Reshapes, which would tie it to one layout.
#include "plan/patterns.h"
#include "plan/rewrite.h"

namespace jumar {

void recognize_group_normalizations(Graph& graph) {
  constexpr int kOpsetWithScalePerGroup = 18;
  const Patterns patterns(graph);
  for (Node& node : graph.nodes) {
    if (node.op != "Reshape" || !patterns.gives_floats(node)) continue;
    const Node* instance = patterns.private_producer(node.inputs[0], "InstanceNormalization");
    const Node* grouping = instance != nullptr ? patterns.private_producer(instance->inputs[0], "Reshape") : nullptr;
    if (grouping == nullptr) continue;
    const Tensor& x = graph.tensor(grouping->inputs[0]);
    const Tensor& groups = graph.tensor(instance->outputs[0]);
    if (x.type() != graph.tensor(node.outputs[0]).type() || x.rank() < 2 || !groups.present()) continue;
    if (groups.dim(0) != x.dim(0) || x.dim(1) % groups.dim(1) != 0) continue;
    Attributes attributes = instance->attributes;
    attributes.set({"num_groups", groups.dim(1)});
    patterns.replace(node, "GroupNormalization", {grouping->inputs[0], instance->inputs[1], instance->inputs[2]},
                     std::move(attributes));
    node.version = kOpsetWithScalePerGroup;
  }
  remove_dead(graph);
}

}  // namespace jumar
