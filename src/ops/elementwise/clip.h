// Clip's bounds, whether attributes (up to opset 10) or inputs give them.
#pragma once

#include <utility>

#include "ops/operator.h"

namespace jumar {

// The lower and the upper bound; an omitted one is infinite. Where they cross, the upper one wins.
// Throws ValueUnknown for a bound that is computed at run time.
std::pair<double, double> clip_bounds(const Call& call);

}  // namespace jumar
