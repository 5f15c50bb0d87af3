// Antialiased resizing with the filters and the rounding of Pillow, on which most vision models were trained.
#pragma once

#include <cstdint>

#include "media/picture.h"

namespace jumar::media {

enum class Filter : uint8_t { bilinear, bicubic };

// The `part` of the picture resized to `size`. Only that part is computed, so `size` may be beyond kMaxPixels.
Picture resize(const Picture& source, Size size, const Rectangle& part, Filter filter);

// The smallest size with the proportions of `source` that covers `target`, rounded as torchvision's Resize does.
Size size_covering(Size source, Size target);
// The middle of `whole`, rounded as torchvision's CenterCrop does.
Rectangle centred(Size whole, Size part);

}  // namespace jumar::media
