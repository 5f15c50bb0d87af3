// Cameras store a picture as the sensor saw it, and say in EXIF how to turn it.
#pragma once

#include <cstdint>
#include <span>

#include "media/picture.h"

namespace jumar::media {

// `exif` starts at the TIFF header. If it is empty or damaged, the picture stays as it is.
Picture upright(const Picture& stored, std::span<const uint8_t> exif);

}  // namespace jumar::media
