// A look at the units of an H.264 or H.265 byte stream, without decoding them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace jumar::media::ffmpeg {

struct Units {
  int count = 0;
  int slices = 0;
  int pictures = 0;  // slices that start a frame or a field
  bool ends_in_slice = false;
};

Units scan_units(std::span<const uint8_t> stream, bool is_h265);

}  // namespace jumar::media::ffmpeg
