// Col2Im: adds sliding blocks back into the image that they were cut from.
#include "ops/nn/window.h"
#include "ops/tensor/arguments.h"

namespace jumar {
namespace {

Window block_window(const Call& call) {
  const Shape image = list_input(call, 1);
  element_count(image);  // refuses a negative or absurd size
  return resolve_window(call.attributes(), image, list_input(call, 2));
}

TensorTypes col2im_shape(const Call& call) {
  const Tensor& columns = call.input(0);
  const Window window = block_window(call);
  const int64_t taps = element_count(window.kernel);
  const int64_t blocks = element_count(window.output);
  require(columns.rank() == 3 && columns.dim(1) % taps == 0 && columns.dim(2) == blocks,
          "the input is {}, but must be [batch, channels * {}, {}]", columns.shape(), taps, blocks);
  return {{columns.element(), with_batch_and_channels(columns.dim(0), columns.dim(1) / taps, window.input)}};
}

void col2im(const Call& call) {
  const Window window = block_window(call);
  const int64_t taps = element_count(window.kernel);
  const int64_t blocks = element_count(window.output);
  const int64_t plane = element_count(window.input);
  const std::vector<double> columns = call.input(0).to_vector<double>();
  std::vector<double> image(call.output(0).count());
  const int64_t planes = std::ssize(image) / plane;
  Shape position(window.rank());
  for (int64_t block = 0; block < blocks; ++block, next_index(position, window.output)) {
    for (const Tap& tap : taps_at(window, position)) {
      for (int64_t i = 0; i < planes; ++i)
        image[i * plane + tap.input] += columns[(i * taps + tap.kernel) * blocks + block];
    }
  }
  call.output(0).assign(image);
}

const Registration kCol2Im({
    .name = "Col2Im",
    .inputs = {3},
    .types = kNumbers,
    .attributes = "dilations pads strides",
    .shape = col2im_shape,
    .reference = col2im,
});

}  // namespace
}  // namespace jumar
