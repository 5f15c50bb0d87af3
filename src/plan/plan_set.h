// The plans of one graph for a known list of input shapes, all made at once. They share packed weights and arenas as a
// Program's plans do, but none is ever dropped, and the plain weights are not kept.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "plan/program.h"

namespace jumar {

// In the order of `input_shapes`. Borrowed constants are not used after this returns.
std::vector<std::shared_ptr<const Plan>> make_plan_set(Graph graph, std::span<const std::vector<Shape>> input_shapes,
                                                       const ProgramOptions& options = {});

// What such a set would need, found without packing anything.
MemoryNeeds measure_plan_set(Graph graph, std::span<const std::vector<Shape>> input_shapes,
                             const ProgramOptions& options = {});

}  // namespace jumar
