// A tensor seen as [outer, length, inner]: outer * inner lines of `length` elements, each `inner` from the next.
// The softmax family and the normalisations work on each line by itself.
#pragma once

#include "base/function_ref.h"
#include "ops/operator.h"

namespace jumar {

struct Lines {
  int64_t outer;
  int64_t length;
  int64_t inner;
};

// Both check the axis, which may be negative.
Lines lines_along(const Shape& shape, int64_t axis);
Lines lines_from(const Shape& shape, int64_t axis);  // each line is that axis and all later ones

// The lines of Softmax, LogSoftmax or Hardmax at the node's version.
Lines softmax_lines(const Call& call);

// The tensor's elements after `change` has rewritten each line, in row-major order of the lines.
std::vector<double> map_lines(const Tensor& tensor, const Lines& lines, FunctionRef<void(std::span<double>)> change);

}  // namespace jumar
