// The 3x3 Sobel filter, with replicated borders: its two gradients, or their magnitude in 8 bits.
#include <algorithm>

#include "ops/image/pictures.h"

namespace jumar {
namespace {

// Calls write(offset, gx, gy) for each element.
template <typename Write>
void for_each_gradient(const Tensor& input, const Write& write) {
  const Pictures pictures = pictures_in(input);
  const std::span<const uint8_t> pixels = input.values<uint8_t>();
  Shape index(4);
  int64_t offset = 0;
  do {
    const auto at = [&](int64_t down, int64_t right) -> int {
      return pixels[index[3] + pictures.offset(index[0],
                                               border_index(index[1] + down, pictures.height, Border::replicate),
                                               border_index(index[2] + right, pictures.width, Border::replicate))];
    };
    write(offset++, at(-1, 1) + 2 * at(0, 1) + at(1, 1) - at(-1, -1) - 2 * at(0, -1) - at(1, -1),
          at(1, -1) + 2 * at(1, 0) + at(1, 1) - at(-1, -1) - 2 * at(-1, 0) - at(-1, 1));
  } while (next_index(index, input.shape()));
}

TensorTypes gradients_shape(const Call& call) {
  pictures_in(call.input(0));
  return TensorTypes(2, {DataType::int16, call.input(0).shape()});
}

void gradients(const Call& call) {
  const std::span<int16_t> across = call.output(0).values<int16_t>();
  const std::span<int16_t> down = call.output(1).values<int16_t>();
  for_each_gradient(call.input(0), [&](int64_t offset, int gx, int gy) {
    across[offset] = static_cast<int16_t>(gx);
    down[offset] = static_cast<int16_t>(gy);
  });
}

TensorTypes magnitude_shape(const Call& call) {
  pictures_in(call.input(0));
  return same_as_input(call);
}

void magnitude(const Call& call) {
  const std::span<uint8_t> output = call.output(0).values<uint8_t>();
  for_each_gradient(call.input(0), [&](int64_t offset, int gx, int gy) {
    output[offset] = std::min(255, std::abs(gx) + std::abs(gy));
  });
}

int64_t sobel_operations(const Call& call) { return 14 * call.input(0).count(); }

const Registration kSobel({.name = "ai.jumar.Sobel",
                           .outputs = {1, 2},
                           .types = {DataType::uint8},
                           .shape = gradients_shape,
                           .reference = gradients,
                           .flops = sobel_operations});

const Registration kSobelMagnitude({.name = "ai.jumar.SobelMagnitude",
                                    .types = {DataType::uint8},
                                    .shape = magnitude_shape,
                                    .reference = magnitude,
                                    .flops = sobel_operations});

}  // namespace
}  // namespace jumar
