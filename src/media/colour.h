// The affine maps between RGB and each kind of YUV, on samples from 0 to 255.
#pragma once

#include <array>

#include "media/frame.h"

namespace jumar::media {

// Three weights and a constant for each component of the result.
using ColourMap = std::array<std::array<double, 4>, 3>;

// Both are the identity for a frame that holds RGB.
ColourMap to_rgb(const Frame& frame);
ColourMap from_rgb(const Frame& frame);

// `first`, and then `second`.
ColourMap chain(const ColourMap& first, const ColourMap& second);

}  // namespace jumar::media
