// The slower path, for a node whose shapes depend on data: it finds its shapes and allocates its outputs as it runs.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "plan/program.h"

namespace jumar {

// Takes all the node's inputs and gives all its outputs. It may run on several threads at once.
using DynamicKernel = std::function<std::vector<Tensor>(std::span<const Tensor>)>;

DynamicKernel bind_dynamic(const Graph& graph, const Node& node, const ProgramOptions& options);

}  // namespace jumar
