// From a picture's bytes to the numbers that a model expects.
#pragma once

#include <array>
#include <cstdint>

#include "media/picture.h"

namespace jumar::media {

enum class Channels : uint8_t { rgb, bgr, grey };
enum class Layout : uint8_t { chw, hwc };

// value = (pixel * scale - mean) / deviation, with one mean and deviation for each channel of the result.
struct Normalization {
  Channels channels = Channels::rgb;
  double scale = 1;
  std::array<double, 3> mean{0, 0, 0};
  std::array<double, 3> deviation{1, 1, 1};
};

// A float32 tensor of three axes.
Tensor normalize(const Picture& picture, const Normalization& normalization, Layout layout);

}  // namespace jumar::media
