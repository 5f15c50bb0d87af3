#pragma once

#include "analysis/quantize/observe.h"

namespace jumar::analysis {

// One scale serves all channels of a product's input, so faint channels lose their bits. This divides each channel by a
// factor and multiplies the weights that read it, where that should lower the rounding noise. The results stay the
// same.
void equalize_channels(Graph& graph, const Calibration& calibration);

}  // namespace jumar::analysis
