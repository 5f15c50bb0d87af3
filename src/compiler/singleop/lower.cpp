#include "compiler/singleop/lower.h"

#include <algorithm>

#include "compiler/singleop/ascend_operator.h"
#include "ops/plugin/plugin.h"
#include "ops/registry.h"
#include "passes/propagate.h"
#include "passes/simplify.h"

namespace jumar::singleop {
namespace {

constexpr std::string_view kOnnxPrefix = "ai.onnx.";
constexpr TypeSet kIndices{DataType::int32, DataType::int64};

// The formats in which a tensor is dense and row-major, and its shape is its real one.
constexpr std::string_view kPlainFormats[] = {"ND", "NCHW", "NHWC", "HWCN", "NCDHW", "NDHWC", "DHWCN", "UNDEFINED"};
// Parts of the names of ONNX's operators that take the second axis for the channels.
constexpr std::string_view kImageOperators[] = {"Conv",    "Pool",    "BatchNorm",  "InstanceNorm", "GroupNorm", "LRN",
                                                "ToDepth", "ToSpace", "GridSample", "RoiAlign",     "Unpool"};
// Computing float16 in float32, as models do, would only add two passes over the data to these.
constexpr std::string_view kMovingOperators[] = {"Concat", "Expand",    "Flatten",  "Gather", "Identity",
                                                 "Pad",    "Reshape",   "Slice",    "Split",  "Squeeze",
                                                 "Tile",   "Transpose", "Unsqueeze"};

std::string_view registry_name(std::string_view name) {
  return name.starts_with(kOnnxPrefix) ? name.substr(kOnnxPrefix.size()) : name;
}

// Plans have operators of their own, which are no part of the interface.
bool is_registered(std::string_view name) {
  name = registry_name(name);
  return find_operator(name) != nullptr && !name.starts_with("jumar.") && !name.starts_with("nhwc.");
}

Node registry_node(const OpSpec& spec, Values inputs, Values outputs) {
  Node node{.name = spec.op,
            .op = std::string(registry_name(spec.op)),
            .inputs = std::move(inputs),
            .outputs = std::move(outputs)};
  if (node.op == "Upsample") node.version = 9;  // its last
  if (is_plugin_operator(node.op) || node.op.find('.') != std::string::npos) node.version = 1;
  for (const Attribute& attribute : spec.attributes) {
    const std::optional<DataType> type = type_in(attribute);
    node.attributes.set(type ? Attribute(attribute.name, static_cast<int64_t>(*type)) : attribute);
  }
  // No call sets a tensor as an attribute, so a number stands for one of the output's type.
  if (const Attribute* value = node.attributes.find("value"); value != nullptr && node.op == "ConstantOfShape") {
    const auto* integer = std::get_if<int64_t>(&value->content);
    const Tensor number = integer != nullptr ? Tensor::list({*integer}) : Tensor::scalar(node.attributes.real("value"));
    const OperandSpec& output = spec.outputs.at(0);
    node.attributes.set({"value", (output.present() ? number.cast(output.element) : number).reshaped({1})});
  }
  return node;
}

// Why the registry's operator of this name does not take the call; empty if it does.
std::string registry_objection(const OpSpec& spec) {
  Values inputs(spec.inputs.size());
  std::ranges::transform(spec.inputs, inputs.begin(),
                         [](const OperandSpec& input) { return input.present() ? 0 : kNoValue; });
  const Node node = registry_node(spec, std::move(inputs), Values(spec.outputs.size()));
  const Behaviour behaviour = operator_of(node).behaviour;
  if (behaviour == Behaviour::control_flow) return "it needs subgraphs, which only a model can hold";
  try {
    check_operators({.nodes = {node}});
  } catch (const Error& error) {
    // The line "  Operator: objection (node 'name')", without the advice for models around it.
    const std::string_view message = error.what();
    const size_t start = message.find(node.op + ": ", message.find('\n')) + node.op.size() + 2;
    return std::string(message.substr(start, message.rfind(" (node '") - start));
  }
  const bool takes_images =
      !is_plugin_operator(node.op) && std::ranges::any_of(kImageOperators, [&](std::string_view part) {
        return node.op.find(part) != std::string::npos;
      });
  if (takes_images && spec.inputs[0].format.ends_with("HWC")) {
    return fmt::format("it takes the channels first, but its input is {}", spec.inputs[0].format);
  }
  return {};
}

// Nothing when the call is for an operator in the registry.
std::optional<AscendCall> resolve(const OpSpec& spec) {
  require(!spec.outputs.empty(), "it has no outputs");
  for (const auto* operands : {&spec.inputs, &spec.outputs}) {
    for (const OperandSpec& operand : *operands) {
      if (!operand.present() || std::ranges::count(kPlainFormats, operand.format) != 0) continue;
      fail(ErrorKind::unsupported, "{} is a layout of the chip's. Use NCHW, NHWC or ND", operand.format);
    }
  }
  std::optional<AscendCall> call = is_plugin_operator(spec.op) ? std::nullopt : find_ascend_call(spec);
  if (!is_registered(spec.op)) {
    if (!call) {
      fail(
          ErrorKind::unsupported,
          "this operator is not supported. A custom operator needs its plug-in: give the library to atc with --plugin, "
          "and to a program in the variable JUMAR_PLUGINS");
    }
    require(call->objection.empty(), "{}", call->objection);
    return call;
  }
  if (call && call->objection.empty() && (call->row->is_meant == nullptr || call->row->is_meant(spec))) return call;
  const std::string objection = registry_objection(spec);
  require(objection.empty() || !call || call->objection.empty(), "as Ascend's operator, {}; as ONNX's, {}",
          call ? call->objection : "", objection);
  require(objection.empty(), "{}", objection);
  return std::nullopt;
}

std::vector<size_t> missing_from(const OpSpec& spec, const std::optional<AscendCall>& call) {
  std::vector<size_t> missing;
  if (!call) return missing;
  for (const AscendCall::Input& input : call->inputs) {
    if (input.is_read && spec.inputs[input.index].is_fed()) missing.push_back(input.index);
  }
  return missing;
}

// Dimensions of size 1 do not count: programs describe a scalar as [1], and a row of results as [1,n] or [n].
bool fits_loosely(Shape shape, std::optional<Shape> described) {
  if (fits(shape, described)) return true;
  std::erase(shape, 1);
  std::erase(*described, 1);
  return shape == *described;
}

class Translation {
 public:
  Translation(const OpSpec& spec, std::optional<AscendCall> call)
      : spec_(spec), call_(std::move(call)), builder_(graph_) {
    graph_.name = spec.op;
    builder_.set_name(spec.op);
  }

  // Every output that the call has room for, present or not, with what is known of its type.
  const std::vector<Port>& build() {
    const Values results = call_ ? add_ascend_operator() : add_registry_operator();
    require(spec_.outputs.size() <= results.size(), "it gives {} outputs, but the call has {}", results.size(),
            spec_.outputs.size());
    for (size_t index = 0; index < spec_.outputs.size(); ++index)
      builder_.output(fmt::format("output{}", index), results[index]);
    check_operators(graph_);
    propagate(graph_, Folding::compact);
    return graph_.outputs;
  }

  Graph finish() {
    std::vector<Port> ports;
    for (size_t index = 0; index < spec_.outputs.size(); ++index) {
      if (spec_.outputs[index].present()) ports.push_back(as_described(index));
    }
    graph_.outputs = std::move(ports);
    if (call_ || std::ranges::count(kMovingOperators, registry_name(spec_.op)) != 0) {
      propagate(graph_, Folding::compact);
    } else {
      simplify(graph_);
    }
    return std::move(graph_);
  }

 private:
  Values add_inputs() {
    Values values(spec_.inputs.size(), kNoValue);
    for (size_t index = 0; index < values.size(); ++index) {
      const OperandSpec& input = spec_.inputs[index];
      if (input.constant.present()) {
        values[index] = builder_.constant(input.constant);
      } else if (input.present()) {
        values[index] = builder_.input(fmt::format("input{}", index), input.type());
        graph_.inputs.back().format = input.format;
      }
    }
    return values;
  }

  Values add_registry_operator() {
    Values inputs = add_inputs();
    Values outputs(spec_.outputs.size());
    for (ValueId& output : outputs) output = graph_.add_value(spec_.op);
    graph_.nodes.push_back(registry_node(spec_, std::move(inputs), outputs));
    return outputs;
  }

  Values add_ascend_operator() {
    Values inputs = add_inputs();
    for (size_t index = 0; index < inputs.size() && !call_->only_moves; ++index) {
      if (kHalves.contains(spec_.inputs[index].element))
        inputs[index] = builder_.cast(inputs[index], DataType::float32);
    }
    if (call_->row->lower == nullptr) return {builder_.add(call_->row->onnx, inputs)};
    Lowering lowering(graph_, spec_, *call_, std::move(inputs));
    lowering.set_name(spec_.op);
    return call_->row->lower(lowering);
  }

  Port as_described(size_t index) {
    const OperandSpec& described = spec_.outputs[index];
    Port port = graph_.outputs[index];
    const auto both_in = [&](TypeSet types) {
      return types.contains(port.element) && types.contains(described.element);
    };
    // Ascend's operators leave the width of an index or a float to the description.
    const bool is_unknown = port.element == DataType::undefined;
    const bool converts = call_ && (is_unknown || both_in(kIndices) || both_in(kFloats));
    const bool has_type = converts || is_unknown || port.element == described.element;
    if (!has_type || (port.shape && !fits_loosely(*port.shape, described.shape))) {
      fail(ErrorKind::invalid, "output {} is {}, not as described", index,
           to_string(OperandSpec{port.element, port.shape}));
    }
    if (converts) port.value = builder_.cast(port.value, described.element);
    port.element = described.element;
    return port;
  }

  const OpSpec& spec_;
  std::optional<AscendCall> call_;
  Graph graph_;
  Builder builder_;
};

template <typename Action>
auto within(const OpSpec& spec, const Action& action) {
  try {
    return action();
  } catch (const Error& error) {
    rethrow_within(to_string(spec), error);
  }
}

}  // namespace

bool is_known_operator(std::string_view name) {
  return is_registered(name) || find_ascend_call({.op = std::string(name)});
}

std::vector<size_t> missing_values(const OpSpec& spec) {
  return within(spec, [&] { return missing_from(spec, resolve(spec)); });
}

Graph lower(const OpSpec& spec) {
  return within(spec, [&] {
    require(spec.has_concrete_inputs(), "every dimension of every input must be known");
    Translation translation(spec, resolve(spec));
    translation.build();
    return translation.finish();
  });
}

std::vector<OperandSpec> infer_outputs(OpSpec spec) {
  for (OperandSpec& output : spec.outputs) output.shape.reset();
  std::vector<OperandSpec> outputs = spec.outputs;
  within(spec, [&] {
    const std::optional<AscendCall> call = resolve(spec);
    if (!spec.has_concrete_inputs() || !missing_from(spec, call).empty()) return;
    Translation translation(spec, call);
    const std::vector<Port>& ports = translation.build();
    const auto first_float =
        std::ranges::find_if(spec.inputs, [](const OperandSpec& input) { return kFloats.contains(input.element); });
    for (size_t index = 0; index < outputs.size(); ++index) {
      outputs[index].shape = ports[index].shape;
      if (outputs[index].present()) continue;
      const bool was_widened =
          call && spec.op != "Cast" && ports[index].element == DataType::float32 && first_float != spec.inputs.end();
      outputs[index].element = was_widened ? first_float->element : ports[index].element;
    }
  });
  return outputs;
}

bool fits(const Shape& shape, const std::optional<Shape>& described) {
  return !described || std::ranges::equal(shape, *described, [](int64_t size, int64_t stated) {
    return stated == kUnknownDim || stated == size;
  });
}

}  // namespace jumar::singleop
