// The rewrites that suit a graph to the CPU kernels. They see concrete shapes, and their results are never stored, so
// they may change freely between releases. Each leaves nodes with unknown shapes alone.
#pragma once

#include "graph/graph.h"

namespace jumar {

void rewrite_for_cpu(Graph& graph);

// Finds the activations that exporters spell with several nodes, such as x * sigmoid(x), and makes each one node.
void recognize_activations(Graph& graph);
// Moves convolution and pooling to channels-last tensors, and carries that layout as far as it goes without a copy.
void use_channels_last(Graph& graph);
// Makes Gemm, and MatMul by a single matrix, jumar.Linear.
void lower_products(Graph& graph);
// Gives convolutions and jumar.Linear the bias, residual addition and activation that follow them.
void fuse_epilogues(Graph& graph);

}  // namespace jumar
