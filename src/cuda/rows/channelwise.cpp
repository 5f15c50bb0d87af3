// Depthwise convolution and pooling: see kernels/channelwise.cuh.
#include "cpu/streaming.h"
#include "cuda/gpu.h"
#include "cuda/rows/layer_parts.h"
#include "device/weight_store.h"

namespace jumar::cuda {
namespace {

// As [tap, channel].
std::shared_ptr<const std::byte> upload_depthwise_filters(const Problem& problem) {
  const Tensor& weights = problem.input(kWeightsInput);
  return problem.weights.upload(*problem.device, weights, "channels last", weights.bytes(), [&](std::byte* target) {
    const std::span<const float> source = weights.values<float>();
    const int64_t channels = weights.dim(0);
    const int64_t taps = weights.count() / channels;
    for (int64_t index = 0; index < weights.count(); ++index) {
      reinterpret_cast<float*>(target)[index % taps * channels + index / taps] = source[index];
    }
  });
}

std::string_view fold_of(const Call& call) {
  if (call.node().op == "nhwc.Conv") return "Fold::filter";
  if (call.node().op == "nhwc.MaxPool") return "Fold::maximum";
  return call.attributes().flag("count_include_pad") ? "Fold::padded_average" : "Fold::average";
}

Binding bind_channelwise(const Problem& problem) {
  if (problem.input(0).element() != DataType::float32) return cpu::decline_type(problem.input(0));
  const int64_t channels = problem.input(0).dim(-1);
  const bool filters = problem.node().op == "nhwc.Conv";
  if (filters && (problem.attributes().integer("group", 1) != channels || problem.output(0).dim(-1) != channels)) {
    return decline("it is not depthwise");
  }
  if (filters && !problem.input(kWeightsInput).has_data()) return decline("its filters are computed");
  if (has_huge_tensor(problem)) return decline(kHugeTensor);
  const std::optional<Window> window = layer_window(problem);
  if (!window) return decline(kNoLayerWindow);

  const auto run = [=, weights = filters ? upload_depthwise_filters(problem) : nullptr,
                    epilogue = LayerEpilogue(problem), fold = fold_of(problem), count = problem.output(0).count(),
                    sizes = problem.sizes](const Operands& operands) {
    const int64_t lanes =
        channels % 4 == 0 && has_vector_rows(operands.inputs[0]) && epilogue.has_vectors(operands) ? 4 : 1;
    Launch launch("channelwise", sizes);
    launch.threads = 128;
    launch.blocks = divide_up(count, lanes * launch.threads);
    launch.define("RESIDENT_BLOCKS", element_count(window->kernel) > 9 ? 2 : 4);
    launch.define("FOLD", fold);
    launch.define("CHANNELS", channels);
    launch.define("PIXELS", launch.size(count / channels));
    launch.define("TAPS", element_count(window->kernel));
    launch.define("INPUT", launch.pointer(operands.inputs[0].data, DataType::float32));
    launch.define("INPUT_PITCH", operands.inputs[0].pitch);
    if (filters) launch.define("WEIGHTS", launch.pointer(weights.get(), DataType::float32));
    define_window(launch, *window, false);
    epilogue.define(launch, operands, lanes, [](int64_t pitch) { return std::to_string(pitch); });
    LaunchStream::of(operands).add(std::move(launch));
  };
  return {.run = run,
          .packed_inputs = operand_bit(kWeightsInput),
          .pitched_inputs = kPitchedLayerInputs,
          .pitched_outputs = 1};
}

const GpuRow kDepthwiseRow({.name = "cuda_depthwise",
                            .operators = "nhwc.Conv",
                            .tier = Tier::tuned,
                            .priority = 1,
                            .bind = bind_channelwise,
                            .tolerance = 2e-6});
const GpuRow kPoolRow(
    {.name = "cuda_pool", .operators = "nhwc.MaxPool nhwc.AveragePool", .bind = bind_channelwise, .tolerance = 5e-7});

}  // namespace
}  // namespace jumar::cuda
