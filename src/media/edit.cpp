#include "media/edit.h"

#include <functional>

namespace jumar::media {
namespace {

const uint8_t* end_of(const Frame& frame, int plane) {
  const Size size = plane_size(frame.format, plane, frame.size);
  return frame.row(plane, size.height - 1) + size.width;
}

bool overlap(const Frame& a, const Frame& b) {
  const std::less<const uint8_t*> before;
  for (int i = 0; i < info(a.format).planes; ++i) {
    for (int j = 0; j < info(b.format).planes; ++j) {
      if (before(a.planes[i].data, end_of(b, j)) && before(b.planes[j].data, end_of(a, i))) return true;
    }
  }
  return false;
}

}  // namespace

void apply(const Edit& edit) {
  std::optional<FrameBuffer> copy;
  if (overlap(edit.source, edit.target)) {
    convert(edit.source, copy.emplace(edit.source.format, edit.source.size, edit.source.colours).frame());
  }
  convert(copy ? copy->frame() : edit.source, edit.from, edit.target, edit.to, edit.interpolation);
  if (edit.border) fill_border(edit.target, edit.to, *edit.border);
}

}  // namespace jumar::media
