#include "plan/rewrite.h"

#include "passes/propagate.h"

namespace jumar {

void rewrite_for_cpu(Graph& graph) {
  // Passes that add values leave their types, and any folding, to the propagate() after them.
  recognize_activations(graph);
  lower_products(graph);
  propagate(graph, Folding::everything);
  use_channels_last(graph);
  propagate(graph, Folding::everything);
  fuse_epilogues(graph);
}

}  // namespace jumar
