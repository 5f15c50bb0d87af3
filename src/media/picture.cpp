#include "media/picture.h"

namespace jumar::media {

Picture::Picture(Size size) : size_(size) {
  require(size.width > 0 && size.height > 0, "a picture cannot be {}x{}", size.width, size.height);
  if (size.width > kMaxPixels / size.height) {
    fail(ErrorKind::unsupported, "the picture is {}x{}, beyond the limit of {} pixels", size.width, size.height,
         kMaxPixels);
  }
  pixels_ = Tensor({DataType::uint8, {size.height, size.width, kChannels}});
}

}  // namespace jumar::media
