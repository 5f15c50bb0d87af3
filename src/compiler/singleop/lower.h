// From a single operator's call to a graph for the one executor.
//
// A name means a plug-in's operator if there is one; then Ascend's, if the call fits its signature; then ONNX's. The
// prefix "ai.onnx." asks for ONNX's.
#pragma once

#include <vector>

#include "compiler/singleop/spec.h"
#include "graph/graph.h"

namespace jumar::singleop {

bool is_known_operator(std::string_view name);

// The inputs that must become constants before lower() can be called. It also checks all that needs no shapes: the
// name, the attributes and the number of operands.
std::vector<size_t> missing_values(const OpSpec& spec);

// The graph's inputs are those that are fed, and its outputs those that are present, both in order. It needs concrete
// inputs, and fails if an output is not as described, dimensions of size 1 aside.
Graph lower(const OpSpec& spec);

// The outputs with the shapes that the inputs give them, and with types where they have none. A shape that depends on
// data is left without a rank.
std::vector<OperandSpec> infer_outputs(OpSpec spec);

// Whether `shape` is what `described` says, where kUnknownDim is any size.
bool fits(const Shape& shape, const std::optional<Shape>& described);

}  // namespace jumar::singleop
