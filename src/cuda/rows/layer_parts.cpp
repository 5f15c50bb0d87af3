#include "cuda/rows/layer_parts.h"

#include <algorithm>

#include "cuda/rows/formulas.h"
#include "ops/fused/channels_last.h"

namespace jumar::cuda {

LayerEpilogue::LayerEpilogue(const Call& call)
    : has_bias_(call.has_input(kBiasInput)),
      has_residual_(call.has_input(kResidualInput)),
      has_slopes_(call.has_input(kSlopesInput)),
      activation_(activation_formula(call.attributes(), "slopes.at[lane]")) {}

bool LayerEpilogue::has_vectors(const Operands& operands) const {
  return has_vector_rows(operands.outputs[0]) && (!has_residual_ || has_vector_rows(operands.inputs[kResidualInput])) &&
         (!has_bias_ || is_aligned(operands.inputs[kBiasInput].data, 16)) &&
         (!has_slopes_ || is_aligned(operands.inputs[kSlopesInput].data, 16));
}

void LayerEpilogue::define(Launch& launch, const Operands& operands, int64_t lanes,
                           FunctionRef<std::string(int64_t)> pitch) const {
  const auto define_pointer = [&](std::string_view name, const Operand& operand) {
    launch.define(name, launch.pointer(operand.data, DataType::float32));
  };
  launch.define("LANES", lanes);
  launch.define("ACTIVATION", activation_);
  define_pointer("OUTPUT", operands.outputs[0]);
  launch.define("OUTPUT_PITCH", pitch(operands.outputs[0].pitch));
  if (has_bias_) define_pointer("BIAS", operands.inputs[kBiasInput]);
  if (has_slopes_) define_pointer("SLOPES", operands.inputs[kSlopesInput]);
  if (!has_residual_) return;
  define_pointer("RESIDUAL", operands.inputs[kResidualInput]);
  launch.define("RESIDUAL_PITCH", pitch(operands.inputs[kResidualInput].pitch));
}

bool has_vector_rows(const Operand& operand) { return operand.pitch % 4 == 0 && is_aligned(operand.data, 16); }

std::optional<Window> layer_window(const Call& call) {
  if (call.input(0).count() == 0 || call.input(0).rank() > 5) return std::nullopt;
  Window window = channels_last_window(call);
  constexpr int64_t kMost = int64_t{1} << 28;
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    if (std::max({std::abs(window.pads_begin[axis]), std::abs(window.pads_end[axis]), window.input[axis]}) > kMost ||
        window.dilations[axis] > kMost / window.kernel[axis] || window.strides[axis] > kMost / window.output[axis]) {
      return std::nullopt;
    }
  }
  return element_count(window.kernel) <= kMost ? std::optional(std::move(window)) : std::nullopt;
}

void define_window(Launch& launch, const Window& window, bool is_transposed) {
  launch.define("IS_TRANSPOSED", is_transposed ? 1 : 0);
  int64_t axis = window.rank();
  for (const char* name : {"WINDOW_X", "WINDOW_Y", "WINDOW_Z"}) {
    if (--axis < 0) {
      launch.define(name, "Axis{1, 1, 1, 1, 1, 0, 0}");
      continue;
    }
    const std::string input = launch.size((is_transposed ? window.output : window.input)[axis]);
    const std::string output = launch.size((is_transposed ? window.input : window.output)[axis]);
    launch.define(name, fmt::format("Axis{{{}, {}, {}, {}, {}, {}, {}}}", input, output, window.kernel[axis],
                                    window.strides[axis], window.dilations[axis], window.pads_begin[axis],
                                    window.pads_end[axis]));
  }
}

}  // namespace jumar::cuda
