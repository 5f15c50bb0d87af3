// The slower path, for a node whose shapes depend on data: it finds its shapes and allocates its outputs as it runs.
#pragma once

#include <memory>
#include <span>

#include "plan/resources.h"

namespace jumar {

// `constants` has an entry for each of the node's inputs, absent unless it is one. Errors of the result name the node.
Evaluation bind_dynamic(const Node& node, std::span<const Tensor> constants,
                        const std::shared_ptr<Resources>& resources);

}  // namespace jumar
