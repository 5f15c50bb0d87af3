#include "ops/image/pictures.h"

#include <algorithm>

namespace jumar {

Pictures pictures_in(const Tensor& tensor) {
  // Positions and byte offsets within a picture must fit in 32 bits.
  constexpr int64_t kLongestSide = 1 << 16;
  constexpr int64_t kMostBytes = 1 << 30;
  const Shape& shape = tensor.shape();
  require(shape.size() == 4 && 0 < shape[3] && shape[3] <= 4,
          "pictures must be [N,H,W,C] with 1 to 4 channels, but are {}", shape);
  const Pictures pictures{shape[0], shape[1], shape[2], shape[3]};
  require(0 < std::min(shape[1], shape[2]) && std::max(shape[1], shape[2]) <= kLongestSide &&
              pictures.picture_bytes() <= kMostBytes,
          "a picture must have sides from 1 to {} and at most {} bytes, but the pictures are {}", kLongestSide,
          kMostBytes, shape);
  return pictures;
}

int64_t border_index(int64_t index, int64_t size, Border border) {
  if (0 <= index && index < size) return index;
  if (border == Border::replicate || size == 1) return std::clamp<int64_t>(index, 0, size - 1);
  const int64_t period = 2 * (size - 1);
  const int64_t phase = std::abs(index) % period;
  return std::min(phase, period - phase);
}

}  // namespace jumar
