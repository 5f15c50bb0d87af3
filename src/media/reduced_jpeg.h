// The fast way to a JPEG at a fraction of its size: libjpeg reads the headers, and kernels/picture/jpeg_scan.h the
// scan.
#pragma once

#include <optional>

#include "media/frame.h"

struct jpeg_decompress_struct;  // NOLINT(readability-identifier-naming)

namespace jumar::media {

// `state` has read its header, `stored` is grey or its planar YUV, and `reduction` is 2, 4 or 8. The frame has whole
// coding units, so it may be larger than the picture. Gives nothing for a file that is unusual or damaged in any way,
// and leaves `state` as it was: libjpeg is the judge of those.
std::optional<FrameBuffer> decode_reduced_scan(const jpeg_decompress_struct& state, PixelFormat stored, int reduction);

}  // namespace jumar::media
