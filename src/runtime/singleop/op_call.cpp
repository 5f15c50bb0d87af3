#include "runtime/singleop/op_call.h"

#include <algorithm>

#include "compiler/singleop/lower.h"
#include "runtime/stream.h"
#include "runtime/strict.h"

namespace jumar::runtime {
namespace {

using singleop::OperandSpec;
using singleop::OpSpec;

// Frameworks restate a plain tensor's layout, which changes nothing. Any other would reorder its elements.
void check_storage(const TensorDesc& desc) {
  const std::string& stored = desc.storage_format;
  const auto is_row_major = [](const std::string& format) {
    return format == "ND" || format == "NCHW" || format == "NCDHW";
  };
  const bool same_order = stored.empty() || stored == desc.format || stored == "ND" || stored == "UNDEFINED" ||
                          (is_row_major(stored) && is_row_major(desc.format));
  if (!same_order) {
    fail(ErrorKind::unsupported,
         "a tensor of format {} is stored as {}, but operators take tensors only in their own format", desc.format,
         stored);
  }
}

OperandSpec operand_of(const TensorDesc& desc) {
  if (desc.element == DataType::undefined) return {};
  check_storage(desc);
  return {desc.element, singleop::shape_from_dims(desc.shape), desc.format, {}, desc.on_host};
}

// With an operand for each description, even one at the end that is left out.
OpSpec whole_spec_of(const OpCall& call) {
  OpSpec spec{.op = call.op, .attributes = call.attributes};
  spec.inputs.reserve(call.inputs.size());
  spec.outputs.reserve(call.outputs.size());
  for (const TensorDesc* desc : call.inputs) spec.inputs.emplace_back(operand_of(*desc)).constant = desc->constant;
  for (const TensorDesc* desc : call.outputs) {
    OperandSpec& output = spec.outputs.emplace_back(operand_of(*desc));
    if (desc->was_inferred) output.shape.reset();
  }
  return spec;
}

OpSpec spec_of(const OpCall& call) {
  OpSpec spec = whole_spec_of(call);
  spec.drop_omitted_ends();
  return spec;
}

void record(const OpCall& call) {
  if (!strict_mode()) return;
  singleop::ListedOp listed{.spec = spec_of(call)};
  listed.input_ranges.reserve(call.inputs.size());
  for (const TensorDesc* desc : call.inputs) listed.input_ranges.push_back(desc->ranges);
  record_compiled_op(std::move(listed));
}

bool is_open(const TensorDesc* desc) {
  return desc->element != DataType::undefined && (desc->was_inferred || !desc->is_concrete());
}

void fill_in(TensorDesc& desc, const Shape& shape) {
  desc.set_shape(shape);
  desc.was_inferred = true;
}

}  // namespace

void execute_op(const char* function, const OpCall& call, const OpBuffers& buffers, Handle stream,
                ExecuteOptions options) {
  OpSpec spec = spec_of(call);
  read_host_lists(spec, buffers.inputs);
  const std::shared_ptr<const CompiledOp> op = compile_op(spec);
  if (options.compiles) {
    record(call);
  } else {
    require_listed(spec, call.match);
  }

  const bool depends_on_data = op->plan && !op->has_static_outputs();
  if (!options.updates_outputs || !(depends_on_data || std::ranges::any_of(call.outputs, is_open))) {
    launch_op(function, op, buffers, stream);
    return;
  }
  const auto shapes = std::make_shared<std::vector<Shape>>();
  launch_op(function, op, buffers, stream, shapes);
  if (op->has_static_outputs()) {
    for (const std::optional<TensorType>& type : op->plan->output_types()) shapes->push_back(type->shape);
  } else {
    synchronize_stream(stream);
  }
  size_t place = 0;
  for (TensorDesc* desc : call.outputs) {
    if (desc->element == DataType::undefined) continue;
    const Shape& shape = shapes->at(place++);
    if (depends_on_data || is_open(desc)) fill_in(*desc, shape);
  }
}

void compile_op_ahead(const OpCall& call) {
  const OpSpec spec = spec_of(call);
  if (spec.has_concrete_inputs()) {
    compile_op(spec);
  } else {
    check_op(spec);
  }
  record(call);
}

Handle create_op_handle(const OpCall& call) {
  const OpSpec spec = spec_of(call);
  const auto handle = std::make_shared<OpHandle>(OpHandle{compile_op(spec)});
  require_listed(spec, call.match);
  return Handles<OpHandle>::add(handle);
}

void infer_op_outputs(const OpCall& call, std::span<const Buffer> inputs) {
  OpSpec spec = spec_of(call);
  spec.outputs = whole_spec_of(call).outputs;
  for (size_t index = 0; index < spec.inputs.size(); ++index) {
    // Programs pass the buffers that they will run it with, of which those on the device may hold nothing yet.
    spec.inputs[index].on_host = inputs[index].data != nullptr && !device_holding(inputs[index].data);
  }
  read_host_lists(spec, inputs);
  check_op(spec);
  const std::vector<OperandSpec> outputs = singleop::infer_outputs(std::move(spec));
  for (size_t index = 0; index < outputs.size(); ++index) {
    call.outputs[index]->element = outputs[index].element;
    fill_in(*call.outputs[index], outputs[index].shape.value_or(Shape{kUnknownRank}));
  }
}

}  // namespace jumar::runtime
