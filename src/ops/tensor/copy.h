// The data movement that reference kernels share. It moves bytes, so it is exact and serves every element type.
// Callers pass only positions that lie inside the tensors.
#pragma once

#include "base/tensor.h"

namespace jumar {

// Where the positions of a box lie in a tensor, in elements. A stride may be zero or negative.
struct Walk {
  Shape strides;
  int64_t offset = 0;
};

void copy_box(const Shape& extent, const Tensor& source, const Walk& from, Tensor& target, const Walk& to);
// Copies the box into all of `target`, which has as many elements.
void read_box(const Shape& extent, const Tensor& source, const Walk& from, Tensor& target);
// Copies `count` consecutive elements.
void copy_run(const Tensor& source, int64_t from, Tensor& target, int64_t to, int64_t count = 1);
// Sets every element to the first of `value`.
void fill(Tensor& target, const Tensor& value);

// These two share the source's data when nothing moves.
Tensor broadcast_to(const Tensor& source, const Shape& shape);
Tensor transposed(const Tensor& source, const Shape& order);

// The slices at `indices` along `axis`.
Tensor take(const Tensor& source, int64_t axis, const Shape& indices);

}  // namespace jumar
