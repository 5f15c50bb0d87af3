// The element type and rank of values whose shapes are unknown, as they are in a model with variable input shapes.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"

namespace jumar {

struct Outline {
  DataType element = DataType::undefined;
  std::optional<int64_t> rank;
};

// By ValueId. It knows the common operators only, and leaves the results of the others unknown.
std::vector<Outline> outline_values(const Graph& graph);

}  // namespace jumar
