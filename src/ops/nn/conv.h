// The checked geometry of Conv and ConvTranspose, for their kernels and for operators that embed a convolution.
// These read the tensors' shapes only, so they also serve operators whose weights are of another element type.
#pragma once

#include "ops/nn/window.h"

namespace jumar {

struct Convolution {
  int64_t batch;
  int64_t groups;
  int64_t input_channels;  // of all groups together, as is the next
  int64_t output_channels;
  Window window;
};

// `weights` is [output_channels, input_channels / groups, kernel...].
Convolution resolve_conv(const Attributes& attributes, const Tensor& input, const Tensor& weights);

// `weights` is [input_channels, output_channels / groups, kernel...]. The window is that of the convolution which this
// one transposes: window.output is the operator's input and window.input is its output. pads_end may be negative.
Convolution resolve_conv_transpose(const Attributes& attributes, const Tensor& input, const Tensor& weights);

}  // namespace jumar
