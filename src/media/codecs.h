// The decoders behind decode.h.
#pragma once

#include <csetjmp>
#include <cstddef>
#include <span>

#include "base/function_ref.h"
#include "media/decode.h"

namespace jumar::media {

PictureHeader read_jpeg_header(std::span<const std::byte> bytes);
PictureHeader read_png_header(std::span<const std::byte> bytes);
void decode_jpeg(std::span<const std::byte> bytes, const Frame& target);
void decode_png(std::span<const std::byte> bytes, const Frame& target);
void check_decoded_size(Size picture, const Frame& target);

// A JPEG at a fraction of its size. The picture may end inside a pixel, or start inside one once it is upright.
struct ReducedPicture {
  struct Extent {
    double start;
    double length;
  };

  FrameBuffer pixels;
  Extent across;
  Extent down;
};

// At the smallest of 1, 1/2, 1/4 and 1/8 that covers `least`.
ReducedPicture decode_reduced_jpeg(std::span<const std::byte> bytes, Size least);

// libjpeg and libpng report an error with a longjmp, since an exception cannot portably pass through C. This makes the
// calls, and returns false if one of them jumped. They must not make objects that have destructors.
inline bool completes(std::jmp_buf& jump, FunctionRef<void()> calls) {
  if (setjmp(jump) != 0) return false;
  calls();
  return true;
}

}  // namespace jumar::media
