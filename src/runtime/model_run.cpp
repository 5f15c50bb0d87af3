#include "runtime/model_run.h"

#include <algorithm>
#include <cstring>

#include "base/memory.h"
#include "runtime/aipp.h"
#include "runtime/stream.h"
#include "runtime/strict.h"

namespace jumar::runtime {
namespace {

void check_count(const ModelPorts& ports, const Dataset& dataset) {
  if (dataset.buffers.size() == ports.list.size()) return;
  const bool has_gears = !ports.list.empty() && ports.list.back().name == kGearInput;
  fail(ErrorKind::invalid, "the model has {0} {1}(s){2}, but the {1} dataset has {3} buffer(s)", ports.list.size(),
       ports.noun, has_gears ? fmt::format(", the last of which is '{}'", kGearInput) : "", dataset.buffers.size());
}

Buffer& live_buffer(const ModelPort& port, Handle handle) {
  if (!Handles<Buffer>::contains(handle)) {
    fail(Misuse::stale_handle, "the data buffer for {} has been destroyed", port.label);
  }
  return Handles<Buffer>::borrow(handle);
}

// The first `bytes` of it.
Buffer used_part(const ModelPort& port, const Buffer& buffer, size_t bytes) {
  require(buffer.data != nullptr || bytes == 0, "the data buffer for {} has a null address", port.label);
  require(buffer.size >= bytes, "{} needs {} bytes, but its buffer has {}", port.label, bytes, buffer.size);
  if ((reinterpret_cast<uintptr_t>(buffer.data) & (port.alignment - 1)) != 0) {
    fail(Misuse::unaligned_address, "the address of {} must be a multiple of {}, but is {}", port.label, port.alignment,
         buffer.data);
  }
  return {buffer.data, bytes};
}

bool asks_for_memory(const Buffer& buffer) { return buffer.data == nullptr && buffer.size == 0; }

Buffer allocate_output(size_t bytes) {
  return {allocate_memory(MemoryKind::device, std::max<size_t>(bytes, 1)), bytes};
}

TensorDesc describe(const ModelPort& port, const TensorType& type, const Buffer& buffer) {
  return {
      .element = type.element, .shape = type.shape, .format = port.format, .name = port.name, .address = buffer.data};
}

}  // namespace

ModelRun::ModelRun(const Executable& executable, const Dataset& inputs, Dataset& outputs, Timing timing,
                   std::pmr::memory_resource* memory)
    : signature_(*executable.signature()),
      results_(outputs),
      timing_(timing),
      inputs_(memory),
      outputs_(memory),
      input_data_(memory),
      output_data_(memory) {
  check_count(signature_.inputs, inputs);
  check_count(signature_.outputs, outputs);
  variant_ = executable.variant_for(inputs);

  inputs_.reserve(variant_->input_bytes.size());
  input_data_.reserve(variant_->input_bytes.size());
  for (size_t index = 0; index < variant_->input_bytes.size(); ++index) {
    const ModelPort& port = signature_.inputs.list[index];
    const Buffer& buffer = live_buffer(port, inputs.buffers[index]);
    const size_t bytes = variant_->input_bytes[index];
    inputs_.push_back(used_part(port, buffer, port.has_dynamic_aipp() ? std::min(bytes, buffer.size) : bytes));
    input_data_.push_back(checked_bytes(port, inputs_.back(), false));
    if (is_copied(index)) {
      check_synchronized(inputs_.back(), port.label, Access::read);
      input_data_.back() = std::memcpy(input_copies_.emplace_back(allocate(bytes)).get(), input_data_.back(), bytes);
    }
  }
  outputs_.reserve(outputs.buffers.size());
  output_data_.reserve(outputs.buffers.size());
  for (size_t index = 0; index < outputs.buffers.size(); ++index) add_output(index);
  signature_.set_current_outputs(variant_->output_types);
}

// A queued run keeps the AIPP settings of its call, as it keeps its gear.
bool ModelRun::is_copied(size_t input) const {
  return timing_ == Timing::queued && aipp_pictures_input(signature_, input).has_value();
}

std::vector<Buffer> ModelRun::inputs() const {
  std::vector<Buffer> buffers;
  buffers.reserve(inputs_.size());
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (!is_copied(index)) buffers.push_back(inputs_[index]);
  }
  return buffers;
}

void ModelRun::add_output(size_t index) {
  const ModelPort& port = signature_.outputs.list[index];
  Buffer& buffer = live_buffer(port, results_.buffers[index]);
  if (variant_->output_types) {
    const size_t bytes = variant_->output_bytes[index];
    if (!signature_.has_fixed_outputs && asks_for_memory(buffer)) buffer = allocate_output(bytes);
    outputs_.push_back(used_part(port, buffer, bytes));
  } else {
    require(timing_ == Timing::at_once || !asks_for_memory(buffer),
            "the size of {} is known only after the run: give it a buffer, or use aclmdlExecute", port.label);
    outputs_.push_back(used_part(port, buffer, buffer.size));
  }
  output_data_.push_back(checked_bytes(port, outputs_.back(), true));
}

std::byte* ModelRun::checked_bytes(const ModelPort& port, Buffer used, bool is_written) const {
  std::byte* bytes = device_bytes(used, port.label).data();
  if (timing_ == Timing::at_once) check_synchronized(used, port.label, is_written ? Access::write : Access::read);
  return bytes;
}

void ModelRun::check_short_inputs() {
  const auto bytes_of = [&](size_t index) {
    return std::span(static_cast<const std::byte*>(input_data_[index]), inputs_[index].size);
  };
  for (size_t index = 0; index < inputs_.size(); ++index) {
    if (inputs_[index].size == variant_->input_bytes[index]) continue;
    const InputAipp& aipp = *signature_.inputs.list[index].aipp;
    auto copy = check_short_pictures(aipp, variant_->plan->input_types()[index], bytes_of(index),
                                     bytes_of(*aipp.table_input), output_data_, variant_->output_bytes);
    if (copy) input_data_[index] = input_copies_.emplace_back(std::move(copy)).get();
  }
}

void ModelRun::execute() {
  check_short_inputs();
  if (!variant_->output_types) {
    execute_with_unknown_outputs();
    return;
  }
  variant_->plan->execute(input_data_, output_data_);
  results_.describe_results(variant_->output_types);
}

void ModelRun::execute_with_unknown_outputs() {
  const Plan& plan = *variant_->plan;
  std::vector<Tensor> inputs;
  inputs.reserve(input_data_.size());
  for (size_t index = 0; index < input_data_.size(); ++index) {
    const TensorType& type = plan.input_types()[index];
    inputs.push_back(type.bytes() == 0 ? Tensor(type) : Tensor::borrow(type, input_data_[index]));
  }
  const std::vector<Tensor> results = plan.run(inputs);

  // Said first, so that a program whose buffer is too small learns the size.
  const auto types = std::make_shared<TensorTypes>();
  for (const Tensor& result : results) types->push_back(result.type());
  results_.describe_results(types);
  signature_.set_current_outputs(types, caller_);

  for (size_t index = 0; index < results.size(); ++index) {
    const ModelPort& port = signature_.outputs.list[index];
    const size_t bytes = results[index].bytes();
    if (asks_for_memory(outputs_[index])) {
      outputs_[index] = live_buffer(port, results_.buffers[index]) = allocate_output(bytes);
      output_data_[index] = device_bytes(outputs_[index], port.label).data();
    }
    used_part(port, outputs_[index], bytes);
    if (bytes != 0) std::memcpy(output_data_[index], results[index].data(), bytes);
  }
}

FailedRun ModelRun::describe_failure(const Error& error) const {
  FailedRun failed{.node = error.node().empty() ? signature_.name : error.node()};
  for (size_t index = 0; index < inputs_.size(); ++index) {
    failed.inputs.push_back(
        describe(signature_.inputs.list[index], variant_->plan->input_types()[index], inputs_[index]));
  }
  for (size_t index = 0; index < outputs_.size(); ++index) {
    const ModelPort& port = signature_.outputs.list[index];
    // An address goes only with a size that its buffer is known to have.
    failed.outputs.push_back(variant_->output_types ? describe(port, (*variant_->output_types)[index], outputs_[index])
                                                    : describe(port, port.type, {}));
  }
  return failed;
}

}  // namespace jumar::runtime
