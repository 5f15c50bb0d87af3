// How a plan's steps depend on each other, and what kept neighbours from being one step. It serves the tuning advice,
// and nothing that runs reads it.
#pragma once

#include <span>

#include "plan/program.h"

namespace jumar {

// Fills `producers` and `unfused`. `infos` and `is_step` have an entry for each node of the rewritten graph; a node
// that is no step, such as a view, hands on what its inputs' producers made.
void link_steps(const Graph& graph, const std::vector<bool>& is_step, std::span<StepInfo> infos);

}  // namespace jumar
