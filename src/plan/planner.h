// Turns a graph with static inputs into a Plan: rewrites for the CPU, a kernel for each node, then the memory plan.
#pragma once

#include <memory>

#include "backends/weight_store.h"
#include "plan/program.h"
#include "plan/workspace.h"

namespace jumar {

std::shared_ptr<const Plan> make_plan(Graph graph, const ProgramOptions& options, WeightStore& weights,
                                      std::shared_ptr<WorkspacePool> workspaces);

}  // namespace jumar
