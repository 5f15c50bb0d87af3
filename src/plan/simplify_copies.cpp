#include <algorithm>

#include "graph/edit.h"
#include "ops/tensor/slice.h"
#include "plan/rewrite.h"

namespace jumar {

namespace {

std::vector<SliceRange> ranges_of(const Graph& graph, const Node& slice) {
  return slice_ranges(Call(slice, graph.tensors(slice.inputs)));
}

void merge_slices(Graph& graph, const Edges& edges) {
  for (Node& second : graph.nodes) {
    if (second.op != "Slice" || graph.tensor(second.outputs[0]).count() == 0) continue;
    const Node* first = edges.producer(second.inputs[0], "Slice");
    if (first == nullptr) continue;
    std::vector<SliceRange> ranges = ranges_of(graph, *first);
    const std::vector<SliceRange> within = ranges_of(graph, second);
    for (size_t axis = 0; axis < ranges.size(); ++axis) {
      const auto [start, step, count] = within[axis];
      ranges[axis] = {ranges[axis].start + start * ranges[axis].step, count > 1 ? step * ranges[axis].step : 1, count};
    }
    second.inputs[0] = first->inputs[0];
    set_slice_ranges(graph, second, ranges);
  }
}

void rejoin_splits(Graph& graph, const Edges& edges) {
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
}

}  // namespace

void simplify_copies(Graph& graph) {
  const Edges edges(graph);
  merge_slices(graph, edges);
  rejoin_splits(graph, edges);
  remove_dead(graph);
}

}  // namespace jumar
