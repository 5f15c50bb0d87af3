#include "engine/between_copies.h"

#include "base/memory.h"

namespace jumar {

Binding between_copies(const Call& call, Binding on_host, const Device& device) {
  Binding binding{.note = on_host.note.empty() ? "on the CPU" : "on the CPU: " + on_host.note};
  // The inputs, then the outputs. Absent where the kernel needs none, and a placeholder where it needs a copy.
  std::vector<Tensor> operands;
  for (const Tensor& input : call.inputs()) {
    const OperandMask bit = operand_bit(operands.size());
    const bool is_kept = input.has_data() && bit != 0;
    if (is_kept) binding.packed_inputs |= bit;
    const bool is_needed = input.present() && (on_host.packed_inputs & bit) == 0;
    operands.push_back(!is_needed ? Tensor() : is_kept ? input.owned() : Tensor::placeholder(input.type()));
  }
  const size_t inputs = operands.size();
  operands.insert(operands.end(), call.outputs().begin(), call.outputs().end());

  binding.run = [operands, inputs, on_host = std::move(on_host), &device](const Operands& given) {
    std::vector<Tensor> copies = operands;
    std::vector<Operand> views(copies.size());
    for (size_t index = 0; index < copies.size(); ++index) {
      Tensor& copy = copies[index];
      if (!copy.present()) continue;
      if (!copy.has_data()) {
        copy = Tensor(copy.type());
        if (index < inputs && copy.count() > 0) {
          device.copy_out(given.input<std::byte>(index), copy.data(), copy.bytes());
        }
      }
      views[index] = {copy.data(), copy.rank() > 0 ? copy.dim(-1) : 1};
    }
    const std::shared_ptr<std::byte> scratch = allocate(on_host.scratch_bytes);
    on_host.run({views.data(), views.data() + inputs, scratch.get(), given.pool});
    for (size_t index = inputs; index < copies.size(); ++index) {
      const Tensor& copy = copies[index];
      if (copy.count() > 0) device.copy_in(copy.data(), given.output<std::byte>(index - inputs), copy.bytes());
    }
  };
  return binding;
}

}  // namespace jumar
