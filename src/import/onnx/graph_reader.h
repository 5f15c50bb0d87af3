// Turns ONNX's named, nested and possibly unsorted nodes into a Graph.
#pragma once

#include <string>

#include "graph/graph.h"

namespace jumar::onnx {

class ModelProto;

// Takes the main graph's weights out of `model` as it goes, so that they are never in memory twice. A port that is not
// a tensor of a supported type has no type.
Graph read_main_graph(ModelProto& model, const std::string& path);

}  // namespace jumar::onnx
