// Reading JPEG and PNG pictures, recognised by their content.
//
// The result is upright as EXIF says. Grey, palette and CMYK become RGB, 16 bits become their upper 8, and alpha,
// gamma and colour profiles are left aside, as Pillow does for the pictures that models are trained on. A picture that
// is cut short or damaged is an error, never partly grey.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "media/picture.h"

namespace jumar::media {

Picture decode_picture(std::span<const std::byte> bytes);
Picture read_picture(const std::string& path);

}  // namespace jumar::media
