#include "ops/fused/epilogue.h"

#include "graph/builder.h"

namespace jumar {

void check_epilogue(const Call& call, const TensorType& output) {
  const TensorType row{output.element, {output.shape.back()}};
  for (const size_t index : {kBiasInput, kResidualInput, kSlopesInput}) {
    if (!call.has_input(index)) continue;
    const TensorType& expected = index == kResidualInput ? output : row;
    require(call.input(index).type() == expected, "input {} is {}, but must be {}", index, call.input(index).type(),
            expected);
  }
  require(call.has_input(kSlopesInput) == (call.attributes().text("activation", "") == "PRelu"),
          "slopes and the activation PRelu go together");
}

ValueId expand_epilogue(const Call& call, Builder& builder, const std::vector<ValueId>& inputs, ValueId product) {
  ValueId y = product;
  for (const size_t index : {kBiasInput, kResidualInput}) {
    if (inputs[index] != kNoValue) y = builder.add("Add", {y, inputs[index]});
  }
  const std::string_view activation = call.attributes().text("activation", "");
  const float alpha = call.attributes().real("alpha", 0);
  const float beta = call.attributes().real("beta", 0);
  if (activation.empty()) return y;
  if (activation == "Clip") return builder.add("Clip", {y, builder.scalar(alpha), builder.scalar(beta)});
  if (activation == "LeakyRelu") return builder.add("LeakyRelu", {y}, {{"alpha", alpha}});
  if (activation == "PRelu") return builder.add("PRelu", {y, inputs[kSlopesInput]});
  if (activation == "GeluTanh") return builder.add("Gelu", {y}, {{"approximate", "tanh"}});
  if (activation.starts_with("Hard")) {
    const ValueId gate = builder.add("HardSigmoid", {y}, {{"alpha", alpha}, {"beta", beta}});
    return activation == "HardSwish" ? builder.add("Mul", {y, gate}) : gate;
  }
  return builder.add(activation, {y});
}

}  // namespace jumar
