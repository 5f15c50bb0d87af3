// Filling the margin of a frame around a region, as OpenCV's copyMakeBorder does.
#pragma once

#include <array>
#include <cstdint>

#include "media/frame.h"

namespace jumar::media {

// In the order of acldvppBorderType.
enum class BorderKind : uint8_t {
  constant,
  replicate,    // aa|abc
  reflect,      // ba|abc
  reflect_101,  // cb|abc
};

struct Border {
  BorderKind kind = BorderKind::constant;
  std::array<uint8_t, 4> colour{};  // Y, U, V or R, G, B, A
};

// Fills all of the frame but `inner`. Chroma that is shared with a pixel of `inner` stays.
void fill_border(const Frame& frame, const Rectangle& inner, const Border& border);

}  // namespace jumar::media
