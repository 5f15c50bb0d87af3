// The kernel of tutorial.Sobel, one row at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

// Three rows of a grey picture. At its top and bottom, the border row stands in for the missing one.
struct Rows {
  const uint8_t* above;
  const uint8_t* middle;
  const uint8_t* below;
  int64_t width;
};

inline uint8_t sobel_pixel(const Rows& rows, int64_t x) {
  const int64_t left = std::max<int64_t>(x - 1, 0);
  const int64_t right = std::min(x + 1, rows.width - 1);
  const auto smooth = [&](int64_t column) { return rows.above[column] + 2 * rows.middle[column] + rows.below[column]; };
  const auto rise = [&](int64_t column) { return rows.below[column] - rows.above[column]; };
  const int gx = smooth(right) - smooth(left);
  const int gy = rise(left) + 2 * rise(x) + rise(right);
  return static_cast<uint8_t>(std::min(255, std::abs(gx) + std::abs(gy)));
}

void sobel_row(Rows rows, uint8_t* edges);
