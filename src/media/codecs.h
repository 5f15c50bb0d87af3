// The decoders behind decode.h.
#pragma once

#include <csetjmp>
#include <cstddef>
#include <span>

#include "base/function_ref.h"
#include "media/picture.h"

namespace jumar::media {

Picture decode_jpeg(std::span<const std::byte> bytes);
Picture decode_png(std::span<const std::byte> bytes);

// libjpeg and libpng report an error with a longjmp, since an exception cannot portably pass through C. This makes the
// calls, and returns false if one of them jumped. They must not make objects that have destructors.
inline bool completes(std::jmp_buf& jump, FunctionRef<void()> calls) {
  if (setjmp(jump) != 0) return false;
  calls();
  return true;
}

}  // namespace jumar::media
