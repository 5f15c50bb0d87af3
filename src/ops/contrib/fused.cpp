// The products and activations that ONNX Runtime's optimiser fuses, taken apart again: the planner fuses by itself.
#include <algorithm>

#include "graph/builder.h"
#include "ops/nn/operands.h"
#include "ops/tensor/arguments.h"

namespace jumar {
namespace {

using Inputs = std::vector<ValueId>;

// The attributes of the operator before its activation.
Attributes without_activation(const Attributes& attributes) {
  Attributes plain;
  for (const Attribute& attribute : attributes) {
    if (!attribute.name.starts_with("activation")) plain.set(attribute);
  }
  return plain;
}

Inputs expand_fused_conv(const Call& call, Builder& builder, const Inputs& inputs) {
  ValueId y = builder.add("Conv", {inputs[0], inputs[1], inputs[2]}, without_activation(call.attributes()));
  if (call.has_input(3)) y = builder.add("Add", {y, inputs[3]});
  if (!call.attributes().has("activation")) return {y};
  const std::string_view activation = call.attributes().text("activation");
  const std::vector<float> parameters = call.attributes().reals("activation_params", {});
  const size_t wanted = activation == "LeakyRelu" ? 1 : activation == "Clip" || activation == "HardSigmoid" ? 2 : 0;
  require(parameters.size() >= wanted, "{} needs {} 'activation_params', but there are {}", activation, wanted,
          parameters.size());
  if (activation == "Clip") {
    const DataType element = call.input(0).element();
    return {builder.add("Clip", {y, builder.scalar(parameters[0], element), builder.scalar(parameters[1], element)})};
  }
  Attributes attributes;
  for (size_t index = 0; index < wanted; ++index) attributes.set({index == 0 ? "alpha" : "beta", parameters[index]});
  return {builder.add(activation, {y}, attributes)};
}

Inputs expand_fused_gemm(const Call& call, Builder& builder, const Inputs& inputs) {
  const ValueId y = builder.add("Gemm", inputs, without_activation(call.attributes()));
  if (!call.attributes().has("activation")) return {y};
  const std::string_view activation = call.attributes().text("activation");
  Attributes attributes;
  const auto pass_on = [&](std::string_view name) {
    const std::string prefixed = fmt::format("activation_{}", name);
    if (call.attributes().has(prefixed)) attributes.set({name, call.attributes().real(prefixed)});
  };
  for (const std::string_view taker : {"Elu", "HardSigmoid", "LeakyRelu", "Selu", "ThresholdedRelu"}) {
    if (activation == taker) pass_on("alpha");
  }
  if (activation == "HardSigmoid") pass_on("beta");
  if (activation == "Selu") pass_on("gamma");
  return {builder.add(activation, {y}, attributes)};
}

Inputs expand_fused_matmul(const Call& call, Builder& builder, const Inputs& inputs) {
  const auto operand = [&](size_t index, std::string_view moves_first_axis, std::string_view swaps_last_axes) {
    Shape order = all_axes(call.input(index).rank());
    if (order.size() < 2) return inputs[index];
    if (call.attributes().flag(moves_first_axis)) std::rotate(order.begin(), order.begin() + 1, order.end() - 1);
    if (call.attributes().flag(swaps_last_axes)) std::swap(order[order.size() - 2], order.back());
    return std::ranges::is_sorted(order) ? inputs[index] : builder.transpose(inputs[index], order);
  };
  const ValueId y = builder.add("MatMul", {operand(0, "transBatchA", "transA"), operand(1, "transBatchB", "transB")});
  const float alpha = call.attributes().real("alpha", 1);
  return {alpha == 1 ? y : builder.add("Mul", {y, builder.scalar(alpha, call.input(0).element())})};
}

// Gelu, BiasGelu and FastGelu.
Inputs expand_gelu(const Call& call, Builder& builder, const Inputs& inputs) {
  ValueId x = inputs[0];
  if (call.has_input(1)) {
    require_broadcasts_to(call.input(1), call.input(0).shape(), "the bias");
    x = builder.add("Add", {x, inputs[1]});
  }
  return {builder.add("Gelu", {x}, {{"approximate", call.node().op.ends_with("FastGelu") ? "tanh" : "none"}})};
}

const Registration kFusedConv({
    .name = "com.microsoft.FusedConv",
    .inputs = {2, 4},
    .types = kFloats,
    .attributes = "activation=Clip|HardSigmoid|HardSwish|LeakyRelu|Relu|Sigmoid|Tanh activation_params "
                  "auto_pad=NOTSET|SAME_UPPER|SAME_LOWER|VALID dilations group kernel_shape pads strides",
    .expand = expand_fused_conv,
});

const Registration kFusedGemm({
    .name = "com.microsoft.FusedGemm",
    .inputs = {2, 3},
    .types = kFloats,
    .attributes = "activation=Elu|HardSigmoid|LeakyRelu|Relu|Selu|Sigmoid|Softplus|Softsign|Tanh|ThresholdedRelu "
                  "activation_alpha activation_beta activation_gamma alpha beta transA transB",
    .expand = expand_fused_gemm,
});

const Registration kFusedMatMul({
    .name = "com.microsoft.FusedMatMul",
    .inputs = {2},
    .types = kFloats,
    .attributes = "alpha transA transB transBatchA transBatchB",
    .expand = expand_fused_matmul,
});

const Registration kGelu({.name = "com.microsoft.Gelu", .types = kFloats, .expand = expand_gelu});
const Registration kBiasGelu(
    {.name = "com.microsoft.BiasGelu", .inputs = {2}, .types = kFloats, .expand = expand_gelu});
const Registration kFastGelu(
    {.name = "com.microsoft.FastGelu", .inputs = {1, 2}, .types = kFloats, .expand = expand_gelu});

const Registration kQuickGelu({
    .name = "com.microsoft.QuickGelu",
    .types = kFloats,
    .attributes = "alpha",
    .expand = [](const Call& call, Builder& builder, const Inputs& inputs) -> Inputs {
      return {builder.add("Swish", inputs, {{"alpha", call.attributes().real("alpha", 1.702F)}})};
    },
});

}  // namespace
}  // namespace jumar
