// The order in which the device-independent passes run.
#pragma once

#include "graph/graph.h"

namespace jumar {

// Expects a graph that has passed check_operators(). Ends with propagate(), so the types that can be known are.
void simplify(Graph& graph);

}  // namespace jumar
