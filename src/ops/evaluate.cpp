// Applies a registry row to a node: the second half of registry.h, and the Call that the row's functions see.
#include "graph/builder.h"
#include "ops/registry.h"

namespace jumar {
namespace {

void check_inputs(const Operator& row, const Node& node, std::span<const Tensor> inputs) {
  if (row.behaviour == Behaviour::sequence) return;
  for (size_t index = 0; index < inputs.size(); ++index) {
    require(!inputs[index].is_sequence(), "input {} is a sequence, but must be a tensor", index);
    require(inputs[index].present() || node.input(index) == kNoValue, "input {} is an empty optional", index);
  }
  if (!inputs.empty() && inputs[0].present() && !row.types.contains(inputs[0].element())) {
    fail(ErrorKind::unsupported, "its input is {}, but must be one of: {}", inputs[0].element(), to_string(row.types));
  }
}

TensorTypes apply_shape_rule(const Operator& row, const Node& node, std::span<const Tensor> inputs) {
  TensorTypes types = row.shape(Call(node, inputs));
  for (size_t index = types.size(); index < node.outputs.size(); ++index) {
    require(node.outputs[index] == kNoValue, "it has {} outputs, but can give {}", node.outputs.size(), types.size());
    types.push_back({DataType::float32, {0}});
  }
  for (const TensorType& type : types) Tensor::placeholder(type);  // refuses a negative or absurd shape
  return types;
}

Graph apply_expansion(const Operator& row, const Node& node, std::span<const Tensor> inputs) {
  Graph body;
  Builder builder(body);
  std::vector<ValueId> ids;
  for (const Tensor& input : inputs) {
    body.inputs.push_back({.value = body.add_value({})});
    ids.push_back(input.present() ? body.inputs.back().value : kNoValue);
  }
  if (row.inputs.most != kVariadic) ids.resize(row.inputs.most, kNoValue);
  for (const ValueId id : row.expand(Call(node, inputs), builder, ids)) builder.output({}, id);
  return body;
}

std::vector<Tensor> evaluate_body(Graph body, std::span<const Tensor> inputs) {
  for (size_t index = 0; index < inputs.size(); ++index) body.values[body.inputs[index].value].tensor = inputs[index];
  for (const Node& node : body.nodes) {
    std::vector<Tensor> results = evaluate(node, body.tensors(node.inputs));
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] != kNoValue) body.values[node.outputs[index]].tensor = std::move(results[index]);
    }
  }
  std::vector<Tensor> outputs;
  outputs.reserve(body.outputs.size());
  for (const Port& port : body.outputs) outputs.push_back(body.tensor(port.value));
  return outputs;
}

std::vector<Tensor> apply_reference(const Operator& row, const Node& node, std::span<const Tensor> inputs) {
  if (row.reference == nullptr && row.expand == nullptr) fail(ErrorKind::internal, "it has no reference kernel");
  std::vector<Tensor> outputs;
  if (row.shape != nullptr) {
    bool all_empty = true;
    for (TensorType& type : apply_shape_rule(row, node, inputs)) {
      all_empty = outputs.emplace_back(std::move(type)).count() == 0 && all_empty;
    }
    if (all_empty) return outputs;
  } else {
    outputs.resize(row.outputs.most == kVariadic ? node.outputs.size() : row.outputs.most);
  }
  if (row.reference == nullptr) return evaluate_body(apply_expansion(row, node, inputs), inputs);
  row.reference(Call(node, inputs, outputs));
  return outputs;
}

// Runs `action` with the checks and the error context that every use of a row needs.
template <typename Action>
auto with_row(const Node& node, std::span<const Tensor> inputs, const Action& action) {
  const Operator& row = operator_of(node);
  try {
    check_inputs(row, node, inputs);
    return action(row);
  } catch (const Error& error) {
    node.rethrow(error);
  }
}

}  // namespace

const Tensor& Call::input(size_t index) const {
  require(has_input(index), "input {} is missing", index);
  return inputs_[index];
}

const Tensor& Call::value(size_t index) const {
  if (!input(index).has_data()) throw ValueUnknown{index};
  return inputs_[index];
}

TensorTypes same_as_input(const Call& call) { return {call.input(0).type()}; }

std::optional<TensorTypes> infer_types(const Node& node, std::span<const Tensor> inputs) try {
  return with_row(node, inputs, [&](const Operator& row) -> std::optional<TensorTypes> {
    if (row.shape == nullptr) return std::nullopt;
    return apply_shape_rule(row, node, inputs);
  });
} catch (const ValueUnknown&) {
  return std::nullopt;
}

std::optional<Graph> expand_node(const Node& node, std::span<const Tensor> inputs) try {
  return with_row(node, inputs, [&](const Operator& row) { return apply_expansion(row, node, inputs); });
} catch (const ValueUnknown&) {
  return std::nullopt;
}

std::optional<size_t> awaited_input(const Node& node, std::span<const Tensor> inputs) try {
  with_row(node, inputs, [&](const Operator& row) {
    if (row.shape != nullptr) {
      apply_shape_rule(row, node, inputs);
    } else if (row.expand != nullptr) {
      apply_expansion(row, node, inputs);
    }
  });
  return std::nullopt;
} catch (const ValueUnknown& unknown) {
  return unknown.input;
}

std::vector<Tensor> evaluate(const Node& node, std::span<const Tensor> inputs) {
  std::vector<Tensor> outputs =
      with_row(node, inputs, [&](const Operator& row) { return apply_reference(row, node, inputs); });
  outputs.resize(node.outputs.size());
  return outputs;
}

Cost cost_of(const Call& call) {
  const Operator& row = operator_of(call.node());
  Cost cost;
  if (row.behaviour == Behaviour::view) return cost;
  for (const Tensor& input : call.inputs()) cost.bytes += static_cast<int64_t>(input.bytes());
  for (const Tensor& output : call.outputs()) {
    cost.bytes += static_cast<int64_t>(output.bytes());
    cost.flops += output.count();
  }
  if (row.flops != nullptr) cost.flops = row.flops(call);
  return cost;
}

}  // namespace jumar
