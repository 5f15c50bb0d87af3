// Checks and counts that the shape and cost rules of the network operators share.
#pragma once

#include "ops/operator.h"

namespace jumar {

// Fails unless every input that is given has the first one's element type.
void require_one_element_type(const Call& call);

// Fails unless the input has the shape `target` or can be repeated to it. `what` names it in the message.
void require_broadcasts_to(const Tensor& input, const Shape& target, std::string_view what);
// The input's elements, repeated to a shape that has passed the check above.
std::vector<double> broadcast_values(const Tensor& input, const Shape& target);

// The cost of `results` sums of `depth` products each, capped where an absurd model would overflow it.
int64_t multiply_add_flops(int64_t results, int64_t depth);

}  // namespace jumar
