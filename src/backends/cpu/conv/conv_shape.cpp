#include "backends/cpu/conv/conv_shape.h"

#include "ops/fused/channels_last.h"
#include "ops/fused/epilogue.h"

namespace jumar::cpu {

std::optional<ConvShape> conv_shape(const Call& call) {
  const Tensor& input = call.input(0);
  const Window window = channels_last_window(call);
  if (window.rank() > 3 || input.count() == 0) return std::nullopt;
  const auto from_end = [&](int64_t back) -> ConvAxis {
    const int64_t axis = window.rank() - back;
    if (axis < 0) return {};
    return {window.input[axis],   window.output[axis],    window.kernel[axis],
            window.strides[axis], window.dilations[axis], window.pads_begin[axis]};
  };
  return ConvShape{.batch = input.dim(0),
                   .groups = call.attributes().integer("group", 1),
                   .input_channels = input.dim(-1),
                   .output_channels = call.input(kWeightsInput).dim(0),
                   .depth = from_end(3),
                   .height = from_end(2),
                   .width = from_end(1)};
}

}  // namespace jumar::cpu
