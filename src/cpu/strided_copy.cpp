#include "cpu/strided_copy.h"

#include <algorithm>

#include "cpu/streaming.h"

namespace jumar::cpu {
namespace {

using kernels::CopyAxis;

void copy_boxes(const kernels::CopyKernels& kernels, std::span<const CopyAxis> outer, const kernels::CopyBox& box,
                const std::byte* from, std::byte* to) {
  if (outer.empty()) return kernels.copy(box, from, to);
  for (int64_t i = 0; i < outer[0].extent; ++i) {
    copy_boxes(kernels, outer.subspan(1), box, from + i * outer[0].from, to + i * outer[0].to);
  }
}

}  // namespace

Strides view_strides(const Operand& operand, const Shape& shape) {
  Strides strides;
  for (int64_t axis = std::ssize(shape) - 1, step = 1; axis >= 0; --axis) {
    strides[axis] = operand.strides != nullptr ? operand.strides[axis] : step;
    step = axis == std::ssize(shape) - 1 ? operand.pitch : step * shape[axis];
  }
  return strides;
}

void StridedCopy::add_loop(int64_t extent, int64_t from_step, int64_t to_step) {
  if (extent == 1) return;
  CopyAxis loop{extent, from_step * element_bytes_, to_step * element_bytes_};
  if (count_ > 0 && loops_[count_ - 1].from == loop.from * extent && loops_[count_ - 1].to == loop.to * extent) {
    loop.extent *= loops_[--count_].extent;
  }
  loops_[count_++] = loop;
}

void StridedCopy::run(const std::byte* from, std::byte* to) const {
  CopyAxis loops[kMaxLoops];
  int count = count_;
  std::copy_n(loops_, count, loops);
  const auto take = [&](int index) {
    if (index < 0) return CopyAxis{1, 0, 0};
    const CopyAxis taken = loops[index];
    std::copy(loops + index + 1, loops + count--, loops + index);
    return taken;
  };

  kernels::CopyBox box{.unit = element_bytes_};
  if (count > 0 && loops[count - 1].from == box.unit && loops[count - 1].to == box.unit) {
    box.unit *= loops[--count].extent;
  }
  box.columns = take(count - 1);
  // If the columns scatter the source's reads, the loop that is contiguous there uses the rest of each cache line.
  int rows = count - 1;
  for (int index = 0; index < count; ++index) {
    if (loops[index].from == box.unit && box.unit < 64 && box.columns.from != 0) rows = index;
  }
  box.rows = take(rows);
  box.planes = take(count - 1);
  copy_boxes(*kernels_, std::span(loops, count), box, from, to);
}

void StridedCopy::run(const std::byte* from, std::byte* to, ThreadPool& pool) const {
  int64_t elements = 1;
  bool moves = from != to;
  for (const CopyAxis& loop : std::span(loops_, count_)) {
    elements *= loop.extent;
    moves = moves || loop.from != loop.to;
  }
  if (!moves) return;
  if (pool.size() == 1 || elements < 2 * kElementsPerShare) return run(from, to);

  // The outermost loop that divides well, or else the longest.
  int shared = 0;
  for (int index = 1; index < count_ && loops_[shared].extent < 8 * pool.size(); ++index) {
    if (loops_[index].extent > loops_[shared].extent) shared = index;
  }
  const CopyAxis& loop = loops_[shared];
  int64_t grain = grain_for(elements / loop.extent);
  // A loop that is contiguous on either side is cut between cache lines and register tiles.
  if (loop.from == element_bytes_ || loop.to == element_bytes_) grain = round_up(grain, 16);
  pool.parallel_ranges(loop.extent, grain, [&](int64_t begin, int64_t end) {
    StridedCopy piece = *this;
    piece.loops_[shared].extent = end - begin;
    piece.run(from + begin * loop.from, to + begin * loop.to);
  });
}

}  // namespace jumar::cpu
