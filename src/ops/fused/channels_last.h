// Plan-only operators named "nhwc.X": X with its first input and its output as [N, spatial..., C].
#pragma once

#include "ops/nn/window.h"
#include "ops/operator.h"

namespace jumar {

// The permutation that takes [N, C, spatial...] to [N, spatial..., C].
Shape channels_last_order(int64_t rank);

// The window of an nhwc convolution or pooling node. That of nhwc.ConvTranspose leads from its output to its input.
Window channels_last_window(const Call& call);

}  // namespace jumar
