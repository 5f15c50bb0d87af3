// What atc's flags do to a model's inputs and outputs. A name that the model lacks is an error that lists its names.
#pragma once

#include <span>
#include <string>

#include "compiler/compile.h"

namespace jumar {

// With `may_resize`, a dimension that the model fixes may be changed too.
void set_input_shapes(Graph& graph, const InputShapes& shapes, bool may_resize);
// An empty `format` chooses by each input's rank.
void set_input_formats(Graph& graph, const std::string& format);
// Replaces the outputs. Each entry is a tensor's name, "node:index" or a node's name.
void choose_outputs(Graph& graph, std::span<const std::string> out_nodes);

// These two put Casts at the ports.
void make_inputs_fp16(Graph& graph, std::span<const std::string> names);
void set_output_types(Graph& graph, std::span<const OutputType> types);

}  // namespace jumar
