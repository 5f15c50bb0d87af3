// Encoding PNG through libpng.
#include <png.h>

#include "base/memory.h"
#include "media/convert.h"
#include "media/encode.h"

namespace jumar::media {

std::vector<std::byte> encode_png(const Frame& frame) {
  const int channels = info(frame.format).count;
  const PixelFormat format = channels == 1 ? PixelFormat::grey : channels == 3 ? PixelFormat::rgb : PixelFormat::rgba;
  if (frame.format != format || (channels == 1 && frame.colours != ColourSpace::bt601_full)) {
    const FrameBuffer converted(format, frame.size);
    convert(frame, converted.frame());
    return encode_png(converted.frame());
  }

  png_image image{};
  image.version = PNG_IMAGE_VERSION;
  image.width = frame.size.width;
  image.height = frame.size.height;
  image.format = channels == 1 ? PNG_FORMAT_GRAY : channels == 3 ? PNG_FORMAT_RGB : PNG_FORMAT_RGBA;
  png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(image);
  const std::shared_ptr<std::byte> buffer = allocate(bytes);
  if (png_image_write_to_memory(&image, buffer.get(), &bytes, 0, frame.planes[0].data,
                                static_cast<png_int_32>(frame.planes[0].stride), nullptr) == 0) {
    fail(ErrorKind::unsupported, "the PNG cannot be encoded: {}", static_cast<const char*>(image.message));
  }
  return {buffer.get(), buffer.get() + bytes};
}

}  // namespace jumar::media
