// Transpose's permutation, checked and with its default filled in.
#pragma once

#include "ops/operator.h"

namespace jumar {

// Axis i of the output is axis order[i] of the input.
Shape transpose_order(const Call& call);

}  // namespace jumar
