// Operators that change part of a tensor and keep the rest: Trilu, ReverseSequence and TensorScatter.
#include <algorithm>

#include "ops/tensor/arguments.h"
#include "ops/tensor/copy.h"

namespace jumar {
namespace {

TensorTypes trilu_shape(const Call& call) {
  require(call.input(0).rank() >= 2, "its input must have at least two axes, but is {}", call.input(0).type());
  require_single(call, 1, kIndexTypes);
  return same_as_input(call);
}

void trilu(const Call& call) {
  const Tensor& data = call.input(0);
  const int64_t rows = data.dim(-2);
  const int64_t columns = data.dim(-1);
  const int64_t k = call.has_input(1) ? std::clamp(call.input(1).to_integer(), -rows, columns) : 0;
  const bool upper = call.attributes().flag("upper", true);
  fill(call.output(0), Tensor::scalar(0, data.element()));
  for (int64_t row = 0; row < data.count() / columns; ++row) {
    const int64_t diagonal = row % rows + k;
    const int64_t begin = upper ? std::clamp<int64_t>(diagonal, 0, columns) : 0;
    const int64_t end = upper ? columns : std::clamp<int64_t>(diagonal + 1, 0, columns);
    copy_run(data, row * columns + begin, call.output(0), row * columns + begin, end - begin);
  }
}

const Registration kTrilu(
    {.name = "Trilu", .inputs = {1, 2}, .attributes = "upper", .shape = trilu_shape, .reference = trilu});

void require_one_per_batch(const Call& call, size_t input, int64_t batch) {
  require_type(call, input, kIndexTypes);
  require(call.input(input).shape() == Shape{batch},
          "input {} must have one value for each of the batch's {}, but is {}", input, batch, call.input(input).type());
}

TensorTypes reverse_sequence_shape(const Call& call) {
  const int64_t batch_axis = call.attributes().integer("batch_axis", 1);
  const int64_t time_axis = call.attributes().integer("time_axis", 0);
  require((batch_axis == 0 && time_axis == 1) || (batch_axis == 1 && time_axis == 0),
          "batch_axis and time_axis are {} and {}, but one must be 0 and the other 1", batch_axis, time_axis);
  require(call.input(0).rank() >= 2, "its input must have at least two axes, but is {}", call.input(0).type());
  require_one_per_batch(call, 1, call.input(0).dim(batch_axis));
  return same_as_input(call);
}

void reverse_sequence(const Call& call) {
  const Tensor& data = call.input(0);
  const Shape lengths = call.input(1).to_vector<int64_t>();
  const Shape strides = strides_of(data.shape());
  const int64_t time_axis = call.attributes().integer("time_axis", 0);
  for (int64_t batch = 0; batch < std::ssize(lengths); ++batch) {
    const int64_t length = lengths[batch];
    require(0 <= length && length <= data.dim(time_axis), "a length of {} does not fit {} steps", length,
            data.dim(time_axis));
    const auto offset = [&](int64_t time) { return batch * strides[1 - time_axis] + time * strides[time_axis]; };
    for (int64_t time = 0; time < data.dim(time_axis); ++time) {
      copy_run(data, offset(time < length ? length - 1 - time : time), call.output(0), offset(time), strides[1]);
    }
  }
}

const Registration kReverseSequence({
    .name = "ReverseSequence",
    .inputs = {2},
    .attributes = "batch_axis time_axis",
    .shape = reverse_sequence_shape,
    .reference = reverse_sequence,
});

TensorTypes tensor_scatter_shape(const Call& call) {
  const Tensor& cache = call.input(0);
  const int64_t axis = axis_of(call, -2);
  require(axis > 0, "the sequence axis cannot be the batch axis");
  TensorType widened = call.input(1).type();
  if (axis < call.input(1).rank()) widened.shape[axis] = std::max(widened.shape[axis], cache.dim(axis));
  require(widened == cache.type(), "the update {} does not fit the cache {}", call.input(1).type(), cache.type());
  if (call.has_input(2)) require_one_per_batch(call, 2, cache.dim(0));
  return same_as_input(call);
}

// Writes an update into a key or value cache, from each batch entry's own position along the sequence axis.
void tensor_scatter(const Call& call) {
  const Tensor& cache = call.input(0);
  const Tensor& update = call.input(1);
  const Shape starts = call.has_input(2) ? call.input(2).to_vector<int64_t>() : Shape(cache.dim(0));
  const bool circular = call.attributes().text("mode", "linear") == "circular";
  const int64_t axis = axis_of(call, -2);
  const int64_t capacity = cache.dim(axis);
  const int64_t steps = update.dim(axis);
  const int64_t per_batch = element_count(cache.shape(), 1, axis);
  const int64_t inner = element_count(cache.shape(), axis + 1, cache.rank());
  copy_run(cache, 0, call.output(0), 0, cache.count());
  for (int64_t outer = 0; outer < cache.dim(0) * per_batch; ++outer) {
    const int64_t start = starts[outer / per_batch];
    require(start >= 0 && (circular || start <= capacity - steps), "{} steps from position {} do not fit a cache of {}",
            steps, start, capacity);
    for (int64_t step = 0; step < steps; ++step) {
      const int64_t position = (start % capacity + step) % capacity;
      copy_run(update, (outer * steps + step) * inner, call.output(0), (outer * capacity + position) * inner, inner);
    }
  }
}

const Registration kTensorScatter({
    .name = "TensorScatter",
    .inputs = {2, 3},
    .attributes = "axis mode=linear|circular",
    .shape = tensor_scatter_shape,
    .reference = tensor_scatter,
});

}  // namespace
}  // namespace jumar
