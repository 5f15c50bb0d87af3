#include "cpu/product/packed_weights.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "device/weight_store.h"

namespace jumar::cpu {

PackedWeights::PackedWeights(const Problem& problem, size_t input, const std::string& layout, int64_t count,
                             Packer packer, Binding& binding, bool is_kept)
    : input_(input) {
  const Tensor& source = problem.input(input);
  if (source.has_data() && is_kept) {
    packed_ = problem.weights.pack<float>(source, layout, count, [&](float* packed) {
      packer(source.values<float>().data(), packed, problem.weights.pool());
    });
    if (problem.sizes == Variation::certain) problem.weights.keep(source, packed_);
    binding.packed_inputs |= operand_bit(input);
  } else {
    packer_ = std::move(packer);
    scratch_offset_ = reserve_scratch(binding, count);
  }
}

const float* PackedWeights::get(const Operands& operands) const {
  if (!packer_) return packed_.get();
  float* packed = scratch_at(operands, scratch_offset_);
  packer_(operands.input(input_), packed, operands.pool);
  return packed;
}

size_t reserve_scratch(Binding& binding, int64_t count) {
  const size_t offset = binding.scratch_bytes;
  binding.scratch_bytes += round_up(count * static_cast<int64_t>(sizeof(float)), kAlignment);
  return offset;
}

}  // namespace jumar::cpu
