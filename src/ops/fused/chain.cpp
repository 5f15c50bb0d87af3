// Chains of nodes that run as one, made by fuse_into_body() for a plan: jumar.Elementwise of element-wise nodes, and
// nhwc.Chain of convolutions and pooling. The `body` has one output, no constants, and a placeholder for every value.
// With `keepdims`, an nhwc.Chain has a second output: the ReduceMean of the first over its height and width.
#include "graph/builder.h"
#include "ops/registry.h"

namespace jumar {
namespace {

TensorTypes chain_shape(const Call& call) {
  const Graph& body = call.attributes().graph("body");
  require(body.inputs.size() == call.inputs().size() && body.outputs.size() == 1 && !body.nodes.empty(),
          "its body must take its {} inputs and compute one output", call.inputs().size());
  for (size_t index = 0; index < body.inputs.size(); ++index) {
    const TensorType& expected = body.tensor(body.inputs[index].value).type();
    require(call.input(index).type() == expected, "input {} is {}, but its body takes {}", index,
            call.input(index).type(), expected);
  }
  const TensorType& result = body.tensor(body.outputs[0].value).type();
  if (!call.attributes().has("keepdims")) return {result};
  require(result.shape.size() == 4, "only an image has means, but its body gives {}", result);
  Shape means = {result.shape[0], result.shape[3]};
  if (call.attributes().flag("keepdims")) means.insert(means.begin() + 1, 2, 1);
  return {result, {result.element, means}};
}

std::vector<ValueId> expand_chain(const Call& call, Builder& builder, const std::vector<ValueId>& inputs) {
  const Graph& body = call.attributes().graph("body");
  std::vector<ValueId> outer(body.values.size(), kNoValue);
  for (size_t index = 0; index < inputs.size(); ++index) outer[body.inputs[index].value] = inputs[index];
  for (const Node& node : body.nodes) {
    std::vector<ValueId> operands = node.inputs;
    for (ValueId& id : operands) id = id == kNoValue ? id : outer[id];
    outer[node.outputs[0]] = builder.add(node.op, std::move(operands), node.attributes);
    builder.graph().nodes.back().version = node.version;
  }
  const ValueId result = outer[body.outputs[0].value];
  if (!call.attributes().has("keepdims")) return {result};
  return {result, builder.add("ReduceMean", {result, builder.list({1, 2})},
                              {{"keepdims", call.attributes().integer("keepdims")}})};
}

int64_t chain_flops(const Call& call) {
  const Graph& body = call.attributes().graph("body");
  int64_t flops = 0;
  for (const Node& node : body.nodes) {
    std::vector<Tensor> outputs = body.tensors(node.outputs);
    flops += cost_of(Call(node, body.tensors(node.inputs), outputs)).flops;
  }
  return flops;
}

Operator chain(std::string_view name) {
  return {.name = name,
          .inputs = {1, kVariadic},
          .outputs = {1, 2},
          .attributes = "body keepdims",
          .shape = chain_shape,
          .expand = expand_chain,
          .flops = chain_flops};
}

const Registration kElementwise(chain("jumar.Elementwise"));
const Registration kChannelsLast(chain("nhwc.Chain"));

}  // namespace
}  // namespace jumar
