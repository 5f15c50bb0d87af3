#include "media/orientation.h"

#include <algorithm>
#include <cstring>

namespace jumar::media {
namespace {

// From 1 (upright) to 8.
uint64_t orientation_in(std::span<const uint8_t> exif) {
  constexpr uint64_t kOrientationTag = 0x0112;
  constexpr uint64_t kLongType = 4;
  constexpr uint64_t kEntryBytes = 12;
  // 0 beyond the end, which is no valid tag or orientation.
  const auto number = [&](uint64_t at, uint64_t bytes) {
    uint64_t value = 0;
    if (at + bytes > exif.size()) return value;
    for (uint64_t index = 0; index < bytes; ++index)
      value = (value << 8) | exif[at + (exif[0] == 'M' ? index : bytes - 1 - index)];
    return value;
  };
  if (number(2, 2) != 42) return 1;
  const uint64_t directory = number(4, 4);
  for (uint64_t index = 0; index < number(directory, 2); ++index) {
    const uint64_t entry = directory + 2 + index * kEntryBytes;
    if (number(entry, 2) != kOrientationTag) continue;
    const uint64_t value = number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2);
    return value >= 1 && value <= 8 ? value : 1;
  }
  return 1;
}

}  // namespace

Picture upright(const Picture& stored, std::span<const uint8_t> exif) {
  const uint64_t orientation = orientation_in(exif);
  if (orientation == 1) return stored;
  const bool swaps_axes = orientation >= 5;
  const bool reverses_columns = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool reverses_rows = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;

  // Where the result's first pixel is stored, and the distances to its neighbours on the right and below.
  const uint8_t* origin = stored.row(reverses_rows ? stored.height() - 1 : 0) +
                          (reverses_columns ? stored.width() - 1 : 0) * Picture::kChannels;
  int64_t right = reverses_columns ? -Picture::kChannels : Picture::kChannels;
  int64_t down = reverses_rows ? -stored.row_bytes() : stored.row_bytes();
  if (swaps_axes) std::swap(right, down);

  // In strips, so that the stored rows that a quarter turn reads stay in the first-level cache.
  constexpr int64_t kStrip = 64;
  Picture result(swaps_axes ? Size{stored.height(), stored.width()} : stored.size());
  for (int64_t first = 0; first < result.width(); first += kStrip) {
    const int64_t end = std::min(first + kStrip, result.width());
    for (int64_t y = 0; y < result.height(); ++y) {
      uint8_t* row = result.row(y);
      for (int64_t x = first; x < end; ++x) {
        std::memcpy(row + x * Picture::kChannels, origin + y * down + x * right, Picture::kChannels);
      }
    }
  }
  return result;
}

}  // namespace jumar::media
