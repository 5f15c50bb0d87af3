// Greedy non-maximum suppression, which NonMaxSuppression and Caffe's DetectionOutput share.
#pragma once

#include <optional>
#include <span>

#include "base/shape.h"

namespace jumar {

// In floats, as in every other engine: an overlap close to the threshold must fall on the same side of it.
struct Box {
  float left;
  float top;
  float right;
  float bottom;
};

struct Suppression {
  std::optional<float> score_threshold;  // only higher scores count
  float overlap_threshold = 0;           // a box goes if its intersection over union with a kept one is higher
  int64_t most_considered = INT64_MAX;
  int64_t most_kept = INT64_MAX;
  float decay = 1;  // multiplies the overlap threshold after each kept box, while that is above a half
};

// The positions of the boxes that stay, by falling score and then by position. A score that is NaN never counts, and a
// box without area overlaps nothing.
Shape suppress(std::span<const Box> boxes, std::span<const float> scores, Suppression rule);

}  // namespace jumar
