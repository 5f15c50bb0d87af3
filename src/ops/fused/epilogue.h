// What the plan-only operators nhwc.Conv, nhwc.ConvTranspose and jumar.Linear do after their product:
//   y = activation(product + bias + residual)
// Bias and slopes run along the last axis, and the residual has the output's shape.
#pragma once

#include <vector>

#include "ops/operator.h"

namespace jumar {

inline constexpr size_t kWeightsInput = 1;
inline constexpr size_t kBiasInput = 2;
inline constexpr size_t kResidualInput = 3;
inline constexpr size_t kSlopesInput = 4;

// "activation" is the name of an ONNX operator, and "alpha" and "beta" are its attributes, or Clip's bounds.
// HardSwish is x * HardSigmoid(x) with any alpha and beta.
#define JUMAR_EPILOGUE_ATTRIBUTES \
  "activation=Clip|LeakyRelu|PRelu|HardSigmoid|HardSwish|Sigmoid|Swish|Tanh|Gelu|GeluTanh alpha beta"

void check_epilogue(const Call& call, const TensorType& output);
ValueId expand_epilogue(const Call& call, Builder& builder, const std::vector<ValueId>& inputs, ValueId product);

}  // namespace jumar
