// Weights in a kernel's own form: packed once if they are constant, and into scratch memory on each run if not.
#pragma once

#include <functional>
#include <memory>

#include "device/candidate.h"

namespace jumar::cpu {

class PackedWeights {
 public:
  using Packer = std::function<void(const float* weights, float* packed, ThreadPool& pool)>;

  // Notes in `binding` the packed input, or the scratch memory, that this takes. A form that is not kept is packed on
  // each run too.
  PackedWeights(const Problem& problem, size_t input, const std::string& layout, int64_t count, Packer packer,
                Binding& binding, bool is_kept = true);

  const float* get(const Operands& operands) const;

 private:
  std::shared_ptr<const float> packed_;
  Packer packer_;
  size_t input_;
  size_t scratch_offset_ = 0;
};

// Adds `count` floats to the binding's scratch memory, and gives their offset in bytes.
size_t reserve_scratch(Binding& binding, int64_t count);

inline float* scratch_at(const Operands& operands, size_t offset) {
  return reinterpret_cast<float*>(operands.scratch + offset);
}

}  // namespace jumar::cpu
