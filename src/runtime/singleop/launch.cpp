#include "runtime/singleop/launch.h"

#include <algorithm>
#include <cstring>

#include "runtime/misuse.h"
#include "runtime/stream.h"

namespace jumar::runtime {
namespace {

using singleop::OperandSpec;
using singleop::OpSpec;

// Shapes, axes and pads are all shorter than this.
constexpr int64_t kLongestList = 64;

std::span<std::byte> checked_bytes(Buffer buffer, size_t needed, const OperandSpec& operand, const std::string& name) {
  if (buffer.size < needed) {
    fail(ErrorKind::invalid, "{} ({}) needs {} bytes, but its buffer has {}", name, to_string(operand), needed,
         buffer.size);
  }
  if (reinterpret_cast<uintptr_t>(buffer.data) % size_of(operand.element) != 0) {
    fail(Misuse::unaligned_address, "the address of {} must be a multiple of {}, but is {}", name,
         size_of(operand.element), buffer.data);
  }
  return operand.on_host ? host_bytes({buffer.data, needed}, name) : device_bytes({buffer.data, needed}, name);
}

// An empty tensor may have a null address, which a Tensor takes for a missing value.
Tensor view_of(const TensorType& type, const void* data) {
  return type.bytes() == 0 ? Tensor(type) : Tensor::borrow(type, data);
}

// What the stream runs.
struct Run {
  std::shared_ptr<const CompiledOp> op;
  std::vector<const void*> inputs;  // of those that are fed
  std::vector<void*> outputs;       // of those that are present
  std::vector<size_t> output_room;  // likewise, if the shapes are not static
  std::vector<Tensor> host_copies;
  std::shared_ptr<std::vector<Shape>> shapes;

  void operator()() const {
    if (op->has_static_outputs()) {
      op->plan->execute(inputs, outputs);
    } else if (op->plan) {
      run_unsized(*op, inputs);
    } else {
      compile_and_run();
    }
  }

  void compile_and_run() const {
    OpSpec spec = op->spec;
    std::vector<const void*> still_fed;
    for (size_t index = 0, next = 0; index < spec.inputs.size(); ++index) {
      OperandSpec& input = spec.inputs[index];
      if (!input.is_fed()) continue;
      const void* data = inputs[next++];
      if (std::ranges::count(op->awaited_inputs, index) == 0) {
        still_fed.push_back(data);
      } else {
        input.constant = view_of(input.type(), data).clone();
      }
    }
    for (OperandSpec& output : spec.outputs) output.shape.reset();
    run_unsized(*compile_op(spec), still_fed);
  }

  // The descriptions could only say how much room there is.
  void run_unsized(const CompiledOp& compiled, std::span<const void* const> fed) const {
    const Plan& plan = *compiled.plan;
    if (plan.has_static_outputs()) {
      for (size_t place = 0; place < outputs.size(); ++place) accept(place, *plan.output_types()[place]);
      plan.execute(fed, outputs);
      return;
    }
    std::vector<Tensor> tensors(fed.size());
    for (size_t place = 0; place < fed.size(); ++place) tensors[place] = view_of(plan.input_types()[place], fed[place]);
    const std::vector<Tensor> results = plan.run(tensors);
    for (size_t place = 0; place < outputs.size(); ++place) {
      require(results[place].present() && !results[place].is_sequence(), "the result of {} is not a tensor",
              op->spec.op);
      accept(place, results[place].type());
    }
    for (size_t place = 0; place < outputs.size(); ++place) {
      if (results[place].bytes() != 0) std::memmove(outputs[place], results[place].data(), results[place].bytes());
    }
  }

  void accept(size_t place, const TensorType& type) const {
    size_t index = 0;
    for (size_t skipped = 0; !op->spec.outputs[index].present() || skipped++ < place;) ++index;
    const std::string& name = op->output_names[index];
    require(type.element == op->spec.outputs[index].element, "{} is {}, not as described", name, type);
    require(type.bytes() <= output_room[place], "{} came to be {} and needs {} bytes, but its buffer has {}", name,
            type, type.bytes(), output_room[place]);
    if (shapes) shapes->push_back(type.shape);
  }
};

}  // namespace

void launch_op(const char* call, std::shared_ptr<const CompiledOp> op, const OpBuffers& buffers, Handle stream,
               const std::shared_ptr<std::vector<Shape>>& shapes) {
  const OpSpec& spec = op->spec;
  require(buffers.inputs.size() >= spec.inputs.size() && buffers.outputs.size() >= spec.outputs.size(),
          "{} has {} inputs and {} outputs, but was given {} and {} buffers", spec.op, spec.inputs.size(),
          spec.outputs.size(), buffers.inputs.size(), buffers.outputs.size());
  Task task{.call = call};
  Run run{.shapes = shapes};
  run.inputs.reserve(spec.inputs.size());
  task.buffers.reserve(spec.inputs.size());
  for (size_t index = 0; index < spec.inputs.size(); ++index) {
    const OperandSpec& input = spec.inputs[index];
    if (!input.is_fed()) continue;
    const size_t needed = element_count(*input.shape) * size_of(input.element);
    const std::byte* data = checked_bytes(buffers.inputs[index], needed, input, op->input_names[index]).data();
    if (input.on_host) {
      data = run.host_copies.emplace_back(view_of(input.type(), data).clone()).data();
    } else {
      task.buffers.push_back({buffers.inputs[index].data, needed});
    }
    run.inputs.push_back(data);
  }
  for (size_t index = 0; index < spec.outputs.size(); ++index) {
    if (!spec.outputs[index].present()) continue;
    const Buffer buffer = buffers.outputs[index];
    const size_t needed =
        op->has_static_outputs() ? op->plan->output_types()[run.outputs.size()]->bytes() : buffer.size;
    run.outputs.push_back(checked_bytes(buffer, needed, spec.outputs[index], op->output_names[index]).data());
    if (!op->has_static_outputs()) run.output_room.push_back(needed);
    task.outputs.push_back({buffer.data, needed});
  }
  run.op = std::move(op);
  task.run = std::move(run);
  enqueue(stream, std::move(task));
}

void read_host_lists(OpSpec& spec, std::span<const Buffer> inputs) {
  for (size_t index = 0; index < spec.inputs.size(); ++index) {
    OperandSpec& input = spec.inputs[index];
    if (!input.on_host || !input.is_fed() || !input.is_concrete() || !kIntegers.contains(input.element)) continue;
    const TensorType type = input.type();
    if (type.count() > kLongestList) continue;
    const std::string name = fmt::format("input {} of {}", index, spec.op);
    input.constant = view_of(type, checked_bytes(inputs[index], type.bytes(), input, name).data()).clone();
  }
}

}  // namespace jumar::runtime
