// The sizes of Split's parts, whichever way the node's opset gives them.
#pragma once

#include "ops/operator.h"

namespace jumar {

// One for each output; they add up to the size of the axis. Throws ValueUnknown if they are computed at run time.
Shape split_sizes(const Call& call);

}  // namespace jumar
