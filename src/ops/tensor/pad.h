// How much a Pad adds, whichever way the node's opset says it.
#pragma once

#include "ops/operator.h"

namespace jumar {

// The amounts before each axis of the input, then those after each. A negative one crops.
// Throws ValueUnknown if they are computed at run time.
Shape pad_amounts(const Call& call);

}  // namespace jumar
