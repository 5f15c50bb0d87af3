#include "ops/tensor/split.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "ops/tensor/arguments.h"
#include "ops/tensor/copy.h"

namespace jumar {

Shape split_sizes(const Call& call) {
  const int64_t total = call.input(0).dim(axis_of(call, 0));
  const int64_t parts = std::ssize(call.node().outputs);
  const int64_t declared = call.attributes().integer("num_outputs", parts);
  require(declared == parts, "num_outputs is {}, but it has {} outputs", declared, parts);

  Shape sizes = optional_list(call, "split", 1).value_or(Shape());
  int64_t rest = total;
  if (sizes.empty()) {
    require(call.version() >= 18 || total % parts == 0, "a size of {} does not split into {} equal parts", total,
            parts);
    while (std::ssize(sizes) < parts) rest -= sizes.emplace_back(std::min(rest, divide_up(total, parts)));
    return sizes;
  }
  require(std::ssize(sizes) == parts, "it has {} outputs, but the sizes {}", parts, sizes);
  for (const int64_t size : sizes) rest = 0 <= size && size <= rest ? rest - size : -1;
  require(rest == 0, "an axis of size {} does not split into {}", total, sizes);
  return sizes;
}

namespace {

TensorTypes split_shape(const Call& call) {
  const int64_t axis = axis_of(call, 0);
  TensorTypes types;
  for (const int64_t size : split_sizes(call)) types.emplace_back(call.input(0).type()).shape[axis] = size;
  return types;
}

void split(const Call& call) {
  const int64_t axis = axis_of(call, 0);
  Walk from{strides_of(call.input(0).shape())};
  for (Tensor& part : call.outputs()) {
    read_box(part.shape(), call.input(0), from, part);
    from.offset += part.dim(axis) * from.strides[axis];
  }
}

const Registration kSplit({
    .name = "Split",
    .inputs = {1, 2},
    .outputs = {1, kVariadic},
    .attributes = "axis split num_outputs",
    .shape = split_shape,
    .reference = split,
});

}  // namespace
}  // namespace jumar
