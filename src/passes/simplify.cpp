#include "passes/simplify.h"

#include "passes/propagate.h"
#include "passes/rewrites.h"

namespace jumar {
namespace {

// Subgraphs are not propagated: a branch may be wrong for shapes with which it is never taken.
void rewrite(Graph& graph) {
  for (Node& node : graph.nodes) {
    for (Attribute& attribute : node.attributes) {
      if (auto* body = std::get_if<std::shared_ptr<const Graph>>(&attribute.content)) {
        auto copy = std::make_shared<Graph>(**body);
        remove_dropout(*copy);
        rewrite(*copy);
        *body = std::move(copy);
      }
    }
  }
  merge_casts(graph);
  merge_duplicates(graph);
  lower_batch_normalization(graph);
  fold_scales(graph);
  merge_scales(graph);
  fold_pads(graph);
}

}  // namespace

void simplify(Graph& graph) {
  remove_dropout(graph);
  // Before widening, so that the ports learn the types that the model itself gives them.
  propagate(graph, Folding::compact);
  if (widen_floats(graph)) propagate(graph, Folding::compact);
  rewrite(graph);
  propagate(graph, Folding::compact);
}

}  // namespace jumar
