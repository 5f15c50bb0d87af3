// The ONNX reader.
#pragma once

#include <string>

#include "graph/graph.h"

namespace jumar {

// Gives a sorted graph with closed subgraphs, no Constant nodes and the model's own functions inlined. It does not ask
// whether the operators are supported. Constants may be borrowed from mapped files, which they keep alive.
Graph import_onnx(const std::string& path);

}  // namespace jumar
