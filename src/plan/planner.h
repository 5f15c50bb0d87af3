// Turns a graph with static inputs into a Plan: rewrites for the CPU, a kernel for each node, then the memory plan.
#pragma once

#include <memory>

#include "plan/resources.h"

namespace jumar {

// An input of undefined element type is left open: it may be a sequence or an empty optional, for dynamic steps to
// read. The plan packs into `weights` and folds through `folds`, if given. What it nests uses those of `resources`.
std::shared_ptr<const Plan> make_plan(Graph graph, const std::shared_ptr<Resources>& resources, WeightStore& weights,
                                      FoldCache* folds = nullptr);

}  // namespace jumar
