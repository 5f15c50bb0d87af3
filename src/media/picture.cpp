#include "media/picture.h"

namespace jumar::media {

void check_size(Size size) {
  require(size.width > 0 && size.height > 0, "a picture cannot be {}x{}", size.width, size.height);
  if (size.width > kMaxPixels / size.height) {
    fail(ErrorKind::unsupported, "the picture is {}x{}, beyond the limit of {} pixels", size.width, size.height,
         kMaxPixels);
  }
}

Picture::Picture(Size size) : size_(size) {
  check_size(size);
  pixels_ = Tensor({DataType::uint8, {size.height, size.width, kChannels}});
}

}  // namespace jumar::media
