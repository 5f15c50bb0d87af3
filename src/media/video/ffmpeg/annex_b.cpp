#include "media/video/ffmpeg/annex_b.h"

#include <string_view>

namespace jumar::media::ffmpeg {

Units scan_units(std::span<const uint8_t> stream, bool is_h265) {
  const std::string_view text(reinterpret_cast<const char*>(stream.data()), stream.size());
  const size_t header_bytes = is_h265 ? 2 : 1;
  Units units;
  // A unit follows the bytes 0, 0, 1.
  for (size_t one = text.find('\1', 2); one != std::string_view::npos; one = text.find('\1', one + 1)) {
    if (stream[one - 1] != 0 || stream[one - 2] != 0) continue;
    const std::span<const uint8_t> unit = stream.subspan(one + 1);
    ++units.count;
    units.ends_in_slice = false;
    if (unit.size() <= header_bytes) break;
    if (is_h265) {
      const bool in_base_layer = (unit[0] & 1) == 0 && unit[1] >> 3 == 0;
      units.ends_in_slice = unit[0] >> 1 < 32 && in_base_layer;
    } else {
      units.ends_in_slice = (unit[0] & 31) == 1 || (unit[0] & 31) == 5;
    }
    units.slices += units.ends_in_slice;
    // In both standards the first bit of a slice's header is set if the slice is its picture's first.
    units.pictures += units.ends_in_slice && unit[header_bytes] >= 0x80;
  }
  return units;
}

}  // namespace jumar::media::ffmpeg
