// Runs a plug-in's shape rule and kernel, which see the node through the function table of jumar/jumar.h.
#pragma once

#include <jumar/jumar.h>

#include "ops/operator.h"

namespace jumar {

TensorTypes run_shape_rule(const JumarOperator& custom, const Call& call);
void run_kernel(const JumarOperator& custom, const Call& call);

}  // namespace jumar
