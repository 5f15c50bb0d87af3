// The output types of If, Loop and Scan, found by propagating through their bodies. What a body's ports declare is not
// used: carried shapes change between iterations, and exporters write down whatever they saw while tracing.
#pragma once

#include <optional>
#include <span>

#include "ops/operator.h"
#include "passes/propagate.h"

namespace jumar {

// Replaces what the input ports declare with `known`: an absent tensor for nothing, a placeholder for a type, or a
// constant. The graph then has that constant as its own, and ignores the port.
void specialize(Graph& graph, std::span<const Tensor> known);

// What is known of the outputs of `body` when this much is known of its inputs. Nothing if it cannot run on them.
std::optional<std::vector<Tensor>> infer_body(Graph body, std::span<const Tensor> known, Folding folding,
                                              FoldCache* folds = nullptr);

// One type for each of the node's outputs, if no data can change them. `inputs` are placeholders or constants.
std::optional<TensorTypes> infer_control_flow(const Node& node, std::span<const Tensor> inputs, Folding folding,
                                              FoldCache* folds);

}  // namespace jumar
