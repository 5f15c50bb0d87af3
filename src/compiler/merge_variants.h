// One graph from the imports of a model at several input sizes. Caffe's layers put sizes into constants, such as the
// target of an Upsample or the boxes of a PriorBox, so its reader cannot leave a height or a width open.
#pragma once

#include <cstddef>

#include "base/function_ref.h"
#include "graph/graph.h"

namespace jumar {

// The variants have static inputs and the same nodes. A constant in which they differ becomes a look-up by the inputs'
// shapes, which folds away when the model is planned. The result holds only for the variants' shapes.
Graph merge_variants(size_t count, FunctionRef<Graph(size_t)> import_variant);

}  // namespace jumar
