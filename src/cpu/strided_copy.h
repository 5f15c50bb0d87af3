// The engine behind all data movement: a nest of loops of any depth, reduced to the boxes that the copy kernel takes.
#pragma once

#include <array>

#include "device/candidate.h"
#include "kernels/copy/copy.h"

namespace jumar::cpu {

// One step along each axis of an operand, in elements.
using Strides = std::array<int64_t, kMaxRank>;
Strides view_strides(const Operand& operand, const Shape& shape);

// Lives on the stack, so that a kernel can make one while it runs.
class StridedCopy {
 public:
  StridedCopy(const kernels::CopyKernels& kernels, int64_t element_bytes)
      : kernels_(&kernels), element_bytes_(element_bytes) {}

  // Adds a loop inside those so far, in the target's order. The steps are in elements, and the extent is not zero.
  void add_loop(int64_t extent, int64_t from_step, int64_t to_step);

  void run(const std::byte* from, std::byte* to) const;
  // Shares the work if there is enough, and does nothing if each element already lies at its place.
  void run(const std::byte* from, std::byte* to, ThreadPool& pool) const;

 private:
  // Tile needs two loops for each axis.
  static constexpr int kMaxLoops = 2 * kMaxRank;

  const kernels::CopyKernels* kernels_;
  int64_t element_bytes_;
  int count_ = 0;
  kernels::CopyAxis loops_[kMaxLoops];
};

}  // namespace jumar::cpu
