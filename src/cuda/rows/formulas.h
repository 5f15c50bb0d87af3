// Element-wise operators as expressions in a kernel.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "ops/operator.h"

namespace jumar::cuda {

// The operators that have one, split by spaces.
std::string_view operators_with_formulas();

// `terms` name the inputs' widened values. Nothing if there is none for the node's types.
std::optional<std::string> formula_of(const Call& call, std::span<const std::string> terms);

// Of the float `x`, for the attributes of ops/fused/epilogue.h. PRelu's slope is `slope`.
std::string activation_formula(const Attributes& attributes, const std::string& slope);

}  // namespace jumar::cuda
