// The axes of a Reduce operator, whether an attribute or an input gives them.
#pragma once

#include "ops/operator.h"

namespace jumar {

// Sorted and non-negative. Empty for a scalar and under noop_with_empty_axes: each element is then a group of its own,
// which ReduceSumSquare, for one, still squares. Throws ValueUnknown if they are computed at run time.
Shape reduced_axes(const Call& call);

}  // namespace jumar
