#include "graph/edit.h"
#include "passes/outline.h"
#include "passes/rewrites.h"

namespace jumar {

void merge_casts(Graph& graph) {
  const std::vector<Outline> outlines = outline_values(graph);
  const Edges edges(graph);
  for (Node& node : graph.nodes) {
    const Node* first = node.op == "Cast" ? edges.producer(node.inputs[0], "Cast") : nullptr;
    if (first == nullptr) continue;
    const DataType source = outlines[first->inputs[0]].element;
    const bool is_exact = (source == DataType::float16 || source == DataType::bfloat16) &&
                          first->attributes.integer("to") == static_cast<int64_t>(DataType::float32);
    if (!is_exact) continue;
    node.inputs[0] = first->inputs[0];
    if (node.attributes.integer("to") == static_cast<int64_t>(source)) {
      node.op = "Identity";
      node.attributes = {};
    }
  }
}

}  // namespace jumar
