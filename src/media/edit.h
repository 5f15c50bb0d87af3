// One piece of work on a pair of frames: a region of one goes into a region of the other, perhaps with a border.
#pragma once

#include <optional>

#include "media/border.h"
#include "media/convert.h"

namespace jumar::media {

struct Edit {
  Frame source;
  Frame target;
  Rectangle from = source.whole();
  Rectangle to = target.whole();
  Interpolation interpolation = Interpolation::bilinear;
  std::optional<Border> border;  // fills the rest of the target
};

// The frames may overlap.
void apply(const Edit& edit);

}  // namespace jumar::media
