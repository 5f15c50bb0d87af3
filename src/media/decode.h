// Reading JPEG and PNG pictures, recognised by their content.
//
// The result is upright as EXIF says. Grey, palette and CMYK become RGB, 16 bits become their upper 8, and alpha,
// gamma and colour profiles are left aside, as Pillow does for the pictures that models are trained on. A picture that
// is cut short or damaged is an error, never partly grey.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>

#include "media/frame.h"

namespace jumar::media {

enum class FileType : uint8_t { jpeg, png };

// Fails on any other content, naming its format if that is a common one.
FileType file_type(std::span<const std::byte> bytes);

struct PictureHeader {
  Size size;  // upright, and within kMaxPixels
  int components = 0;
  // What the file holds, upright: grey or planar YUV for a JPEG, and RGB or RGBA for a PNG. Nothing for a JPEG with
  // other colours or sampling.
  std::optional<PixelFormat> format;
  bool is_411 = false;
  bool is_baseline = true;  // a JPEG that is neither progressive nor arithmetic-coded
};

PictureHeader read_header(std::span<const std::byte> bytes);
inline Size picture_size(std::span<const std::byte> bytes) { return read_header(bytes).size; }

// Into a frame of the picture's size and of any format. A JPEG's YUV reaches a YUV frame without passing through RGB,
// and a PNG's alpha is kept if the frame has room for it.
void decode_into(std::span<const std::byte> bytes, const Frame& target);

Picture decode_picture(std::span<const std::byte> bytes);
Picture read_picture(const std::string& path);

}  // namespace jumar::media
