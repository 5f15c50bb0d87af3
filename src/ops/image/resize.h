// Resize as tables: along each axis, every output position is a weighted sum of a few input positions. All modes,
// coordinate rules and versions end up in these, so a kernel needs to know none of them.
#pragma once

#include "ops/operator.h"

namespace jumar {

struct ResizeAxis {
  int64_t input = 0;
  int64_t output = 0;
  bool unchanged = false;  // the output is the input; the tables say so too
  int64_t taps = 1;  // input positions for each output position: 1 for nearest, 2 for linear, 4 for cubic, or more
  Shape sources;     // [output, taps], each in [0, input)
  std::vector<double> weights;  // [output, taps]
  // The output positions that tf_crop_and_resize puts beyond the input. They get `extrapolation_value`.
  Shape outside;
};

// One for each axis of the input. The node must have passed its shape rule and have an output that is not empty.
// Throws ValueUnknown unless the scales or the sizes, and for tf_crop_and_resize the region, have data.
std::vector<ResizeAxis> resolve_resize(const Call& call);

// The output's shape alone, with all checks.
Shape resized_shape(const Call& call);

}  // namespace jumar
