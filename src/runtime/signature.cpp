#include "runtime/signature.h"

#include <algorithm>

#include "base/text.h"

namespace jumar::runtime {
namespace {

ModelPort make_port(const Port& port, const TensorType& type, const char* default_format) {
  ModelPort result{.name = port.name,
                   .type = type,
                   .format = port.format.empty() ? default_format : port.format,
                   .bytes = type.bytes(),
                   .alignment = size_of(type.element)};
  if (!port.source.empty()) {
    result.name = port.source + ":" + port.name;
    result.aliases = {port.name, port.source};
  }
  return result;
}

}  // namespace

const ModelPort& ModelPorts::at(size_t index) const {
  require(index < list.size(), "there is no {} {}: the model has {}", noun, index, list.size());
  return list[index];
}

size_t ModelPorts::index_of(std::string_view name) const {
  std::vector<std::string> names;
  for (const ModelPort& port : list) {
    if (port.name == name) return names.size();
    names.push_back(port.name);
  }
  for (size_t index = 0; index < list.size(); ++index) {
    if (std::ranges::count(list[index].aliases, name) != 0) return index;
  }
  fail(ErrorKind::invalid, "the model has no {} named '{}'; it has: {}", noun, name, join(names, ", "));
}

std::string ModelPorts::describe(size_t index) const {
  return fmt::format("{} {} ('{}', {})", noun, index, list[index].name, list[index].type);
}

void require_static_inputs(const std::vector<Port>& inputs) {
  for (const Port& input : inputs) {
    if (input.static_type()) continue;
    fail(ErrorKind::unsupported,
         "the shape of input '{0}' is {1}, but AscendCL programs need a fixed one: convert the model again with "
         "atc --input_shape=\"{0}:<sizes>\"",
         input.name, input.shape ? to_string(*input.shape) : "unknown");
  }
}

Signature signature_of(const Program& program) {
  require_static_inputs(program.inputs());
  const Plan& plan = *program.static_plan();
  Signature signature;
  for (size_t index = 0; index < program.inputs().size(); ++index) {
    const TensorType& type = plan.input_types()[index];
    signature.inputs.list.push_back(make_port(program.inputs()[index], type, type.shape.size() == 4 ? "NCHW" : "ND"));
  }
  for (size_t index = 0; index < program.outputs().size(); ++index) {
    const Port& output = program.outputs()[index];
    const std::optional<TensorType>& type = plan.output_types()[index];
    if (!type) {
      fail(ErrorKind::unsupported,
           "the shape of output '{}' depends on the data, but AscendCL programs need a fixed one: end the model "
           "earlier with atc --out_nodes",
           output.name);
    }
    signature.outputs.list.push_back(make_port(output, *type, "ND"));
  }
  return signature;
}

}  // namespace jumar::runtime
