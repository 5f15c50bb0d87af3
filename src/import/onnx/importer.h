// The ONNX reader.
#pragma once

#include <string>

#include "graph/graph.h"

namespace jumar {

struct OnnxOptions {
  // The caller chooses other outputs, so the model's own may be of any type, such as a sequence of maps.
  bool outputs_are_replaced = false;
};

// Gives a sorted graph with no Constant nodes and the model's own functions inlined. It does not ask whether the
// operators are supported. Constants may be borrowed from mapped files, which they keep alive.
//
// Subgraphs are closed. The inputs that stand for outer values come last, are the same for every subgraph of a node,
// and are the only ports without a name: that tells them from the carried values of a Loop or Scan.
Graph import_onnx(const std::string& path, const OnnxOptions& options = {});

}  // namespace jumar
