// Bilinear sampling of 8-bit pictures. It is defined in integers, so that every kernel gives the same bytes.
#pragma once

#include <algorithm>
#include <cstdint>

namespace jumar {

// A position counts in steps of 1/1024 pixel from the centre of the first pixel.
inline constexpr int kPositionBits = 10;
inline constexpr int32_t kPixelStep = 1 << kPositionBits;

// Where pixel `index` of `to` lies when `from` pixels are stretched over them.
inline int32_t resized_position(int64_t index, int64_t from, int64_t to) {
  const int64_t position = ((2 * index + 1) * from * kPixelStep + to) / (2 * to) - kPixelStep / 2;
  return static_cast<int32_t>(std::clamp<int64_t>(position, 0, (from - 1) * kPixelStep));
}

// Blends the four pixels around a position. `pixel(column, row)` must also answer just outside the picture.
template <typename Pixel>
int32_t sample_bilinear(int32_t x, int32_t y, const Pixel& pixel) {
  const int32_t column = x >> kPositionBits;
  const int32_t row = y >> kPositionBits;
  const int32_t right = x & (kPixelStep - 1);
  const int32_t down = y & (kPixelStep - 1);
  const int32_t upper = pixel(column, row) * (kPixelStep - right) + pixel(column + 1, row) * right;
  const int32_t lower = pixel(column, row + 1) * (kPixelStep - right) + pixel(column + 1, row + 1) * right;
  return (upper * (kPixelStep - down) + lower * down + kPixelStep * kPixelStep / 2) >> (2 * kPositionBits);
}

}  // namespace jumar
