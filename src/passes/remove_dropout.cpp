#include "graph/edit.h"
#include "passes/rewrites.h"

namespace jumar {

void remove_dropout(Graph& graph) {
  const Edges edges(graph);
  for (Node& node : graph.nodes) {
    if (node.op != "Dropout") continue;
    const Tensor& training = graph.tensor(node.input(2));
    const bool is_inference =
        node.input(2) == kNoValue || (training.has_data() && training.count() == 1 && training.to_integer() == 0);
    const ValueId mask = node.output(1);
    if (!is_inference || edges.is_output(mask) || !edges.consumers(mask).empty()) continue;
    node = {.name = node.name, .op = "Identity", .inputs = {node.inputs[0]}, .outputs = {node.outputs[0]}};
  }
}

}  // namespace jumar
