// Reads a Caffe model, as deployed (the TEST phase), into a graph of ONNX operators.
#pragma once

#include <map>
#include <string>

#include "graph/graph.h"

namespace jumar {

// `input_shapes` replaces the shapes that the prototxt gives its inputs; a name that is no input is an error. Only the
// first dimension may be kUnknownDim, because Caffe's rounding rules need the other sizes.
// The last node of a layer carries the layer's name, and its outputs the names of the tops. The graph's outputs are the
// tops that no layer reads, in the order in which they are made.
Graph import_caffe(const std::string& prototxt, const std::string& caffemodel,
                   const std::map<std::string, Shape>& input_shapes = {});

}  // namespace jumar
