#include <algorithm>

#include "graph/edit.h"
#include "plan/rewrite.h"

namespace jumar {

void rejoin_splits(Graph& graph) {
  const Edges edges(graph);
  const auto axis_of = [&](const Node& node) {
    return normalize_axis(node.attributes.integer("axis", 0), graph.tensor(node.outputs[0]).rank());
  };
  for (Node& concat : graph.nodes) {
    if (concat.op != "Concat" || !graph.tensor(concat.outputs[0]).present()) continue;
    std::vector<ValueId> inputs;
    for (std::span<const ValueId> rest = concat.inputs; !rest.empty();) {
      const Node* split = edges.producer(rest[0], "Split");
      const size_t parts = split != nullptr ? split->outputs.size() : 0;
      const bool is_whole = parts > 0 && parts <= rest.size() &&
                            std::ranges::equal(split->outputs, rest.first(parts)) && axis_of(*split) == axis_of(concat);
      inputs.push_back(is_whole ? split->inputs[0] : rest[0]);
      rest = rest.subspan(is_whole ? parts : 1);
    }
    concat.inputs = std::move(inputs);
  }
  remove_dead(graph);
}

}  // namespace jumar
