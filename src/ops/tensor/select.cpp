// Operators whose output is as large as the data decides: Compress and NonZero.
#include "ops/tensor/arguments.h"
#include "ops/tensor/copy.h"

namespace jumar {
namespace {

// The flat positions of the elements that are not zero.
Shape true_positions(const Tensor& tensor) {
  const std::vector<uint8_t> flags = tensor.cast(DataType::boolean).to_vector<uint8_t>();
  Shape positions;
  for (int64_t i = 0; i < std::ssize(flags); ++i) {
    if (flags[i] != 0) positions.push_back(i);
  }
  return positions;
}

// The input as Compress sees it: flat unless there is an axis.
Tensor compress_input(const Call& call) {
  return call.attributes().has("axis") ? call.input(0) : call.input(0).reshaped({call.input(0).count()});
}

TensorTypes compress_shape(const Call& call) {
  require_type(call, 1, kBoolean);
  require(call.input(1).rank() == 1, "the condition must be a list, but is {}", call.input(1).type());
  TensorType type = compress_input(call).type();
  int64_t& size = type.shape[normalize_axis(call.attributes().integer("axis", 0), std::ssize(type.shape))];
  const Shape positions = true_positions(call.value(1));
  if (!positions.empty()) normalize_index(positions.back(), size);
  size = std::ssize(positions);
  return {type};
}

void compress(const Call& call) {
  const int64_t axis = call.attributes().has("axis") ? axis_of(call, 0) : 0;
  call.output(0) = take(compress_input(call), axis, true_positions(call.input(1)));
}

const Registration kCompress(
    {.name = "Compress", .inputs = {2}, .attributes = "axis", .shape = compress_shape, .reference = compress});

void non_zero(const Call& call) {
  const Tensor& data = call.input(0);
  const Shape positions = true_positions(data);
  const Shape strides = strides_of(data.shape());
  Shape coordinates;
  coordinates.reserve(data.rank() * positions.size());
  for (int64_t axis = 0; axis < data.rank(); ++axis) {
    for (const int64_t position : positions) coordinates.push_back(position / strides[axis] % data.shape()[axis]);
  }
  call.output(0) = Tensor::of({data.rank(), std::ssize(positions)}, coordinates);
}

const Registration kNonZero({.name = "NonZero", .reference = non_zero});

}  // namespace
}  // namespace jumar
