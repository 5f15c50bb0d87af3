// One piece of work on a pair of frames: a region of one goes into a region of the other, perhaps with a border.
#pragma once

#include <optional>
#include <span>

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

// With the result of doing them in order. Any of the frames may overlap.
void apply(std::span<const Edit> edits);

}  // namespace jumar::media
