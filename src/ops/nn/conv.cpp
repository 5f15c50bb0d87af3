// Conv and ConvTranspose, with any number of spatial axes.
#include "ops/nn/conv.h"

#include <numeric>

#include "ops/nn/operands.h"

namespace jumar {
namespace {

Shape kernel_of(const Attributes& attributes, const Tensor& input, const Tensor& weights) {
  require(weights.rank() == input.rank(), "the weights {} must have as many axes as the input {}", weights.shape(),
          input.shape());
  Shape kernel = spatial_shape(weights);
  const Shape stated = attributes.integers("kernel_shape", {});
  require(stated.empty() || stated == kernel, "'kernel_shape' is {}, but the weights are {}", stated, weights.shape());
  return kernel;
}

// In both operators, the groups divide the first axis of the weights.
int64_t groups_of(const Attributes& attributes, const Tensor& weights) {
  const int64_t groups = attributes.integer("group", 1);
  require(0 < groups && groups <= std::max<int64_t>(weights.dim(0), 1) && weights.dim(0) % groups == 0,
          "'group' is {}, but must divide the first axis of the weights {}", groups, weights.shape());
  return groups;
}

TensorTypes output_type(const Call& call, const Convolution& conv, const Shape& spatial) {
  require_one_element_type(call);
  if (call.has_input(2)) {
    require(call.input(2).shape() == Shape{conv.output_channels}, "the bias is {}, but there are {} output channels",
            call.input(2).shape(), conv.output_channels);
  }
  return {{call.input(0).element(), with_batch_and_channels(conv.batch, conv.output_channels, spatial)}};
}

// An output in which each channel holds its bias. With empty weights, whose kernel may claim any size, that is all.
std::vector<double> start_with_bias(const Call& call) {
  std::vector<double> y(call.output(0).count());
  if (!call.has_input(2)) return y;
  const std::vector<double> bias = call.input(2).to_vector<double>();
  const int64_t plane = element_count(spatial_shape(call.output(0)));
  for (size_t i = 0; i < y.size(); ++i) y[i] = bias[i / plane % bias.size()];
  return y;
}

TensorTypes conv_shape(const Call& call) {
  const Convolution conv = resolve_conv(call.attributes(), call.input(0), call.input(1));
  return output_type(call, conv, conv.window.output);
}

void conv_reference(const Call& call) {
  const auto [batch, groups, input_channels, output_channels, window] =
      resolve_conv(call.attributes(), call.input(0), call.input(1));
  const int64_t group_inputs = input_channels / groups;
  const int64_t group_outputs = output_channels / groups;
  const int64_t input_plane = element_count(window.input);
  const int64_t output_plane = element_count(window.output);
  const int64_t kernel_size = element_count(window.kernel);
  const std::vector<double> x = call.input(0).to_vector<double>();
  const std::vector<double> w = call.input(1).to_vector<double>();
  std::vector<double> y = start_with_bias(call);
  if (w.empty()) return call.output(0).assign(y);

  Shape position(window.rank());
  for (int64_t at = 0; at < output_plane; ++at, next_index(position, window.output)) {
    const std::vector<Tap> taps = taps_at(window, position);
    // What one group's filters see at this position, laid out like a filter. The padding stays zero.
    std::vector<double> patch(group_inputs * kernel_size);
    // `group` runs through the groups of every image in the batch.
    for (int64_t group = 0; group < batch * groups; ++group) {
      for (int64_t c = 0; c < group_inputs; ++c) {
        const double* channel = x.data() + (group * group_inputs + c) * input_plane;
        for (const Tap& tap : taps) patch[c * kernel_size + tap.kernel] = channel[tap.input];
      }
      const double* filter = w.data() + group % groups * group_outputs * patch.size();
      for (int64_t m = 0; m < group_outputs; ++m, filter += patch.size()) {
        y[(group * group_outputs + m) * output_plane + at] +=
            std::transform_reduce(patch.begin(), patch.end(), filter, 0.0);
      }
    }
  }
  call.output(0).assign(y);
}

int64_t conv_flops(const Call& call) {
  const Tensor& weights = call.input(1);
  return multiply_add_flops(call.output(0).count(), element_count(weights.shape(), 1, weights.rank()));
}

TensorTypes conv_transpose_shape(const Call& call) {
  const Convolution conv = resolve_conv_transpose(call.attributes(), call.input(0), call.input(1));
  return output_type(call, conv, conv.window.input);
}

// Each input element adds its filters, scaled by itself, to the output elements under its window.
void conv_transpose_reference(const Call& call) {
  const auto [batch, groups, input_channels, output_channels, window] =
      resolve_conv_transpose(call.attributes(), call.input(0), call.input(1));
  const int64_t group_inputs = input_channels / groups;
  const int64_t group_outputs = output_channels / groups;
  const int64_t input_plane = element_count(window.output);
  const int64_t output_plane = element_count(window.input);
  const int64_t kernel_size = element_count(window.kernel);
  const std::vector<double> x = call.input(0).to_vector<double>();
  const std::vector<double> w = call.input(1).to_vector<double>();
  std::vector<double> y = start_with_bias(call);
  if (w.empty()) return call.output(0).assign(y);

  Shape position(window.rank());
  for (int64_t at = 0; at < input_plane; ++at, next_index(position, window.output)) {
    const std::vector<Tap> taps = taps_at(window, position);
    // `channel` runs through the input channels of every image in the batch.
    for (int64_t channel = 0; channel < batch * input_channels; ++channel) {
      const double value = x[channel * input_plane + at];
      const double* filter = w.data() + channel % input_channels * group_outputs * kernel_size;
      double* target = y.data() + channel / group_inputs * group_outputs * output_plane;
      for (int64_t m = 0; m < group_outputs; ++m, filter += kernel_size, target += output_plane) {
        for (const Tap& tap : taps) target[tap.input] += value * filter[tap.kernel];
      }
    }
  }
  call.output(0).assign(y);
}

int64_t conv_transpose_flops(const Call& call) {
  const Tensor& weights = call.input(1);
  return multiply_add_flops(call.input(0).count(), element_count(weights.shape(), 1, weights.rank()));
}

const Registration kConv({
    .name = "Conv",
    .inputs = {2, 3},
    .types = kFloats,
    .attributes = "auto_pad=NOTSET|SAME_UPPER|SAME_LOWER|VALID dilations group kernel_shape pads strides",
    .shape = conv_shape,
    .reference = conv_reference,
    .flops = conv_flops,
});

const Registration kConvTranspose({
    .name = "ConvTranspose",
    .inputs = {2, 3},
    .types = kFloats,
    .attributes = "auto_pad=NOTSET|SAME_UPPER|SAME_LOWER|VALID dilations group kernel_shape output_padding "
                  "output_shape pads strides",
    .shape = conv_transpose_shape,
    .reference = conv_transpose_reference,
    .flops = conv_transpose_flops,
});

}  // namespace

Convolution resolve_conv(const Attributes& attributes, const Tensor& input, const Tensor& weights) {
  Shape spatial = spatial_shape(input);
  Window window = resolve_window(attributes, std::move(spatial), kernel_of(attributes, input, weights));
  const int64_t groups = groups_of(attributes, weights);
  require(input.dim(1) == weights.dim(1) * groups,
          "the input {} has {} channels, but the weights {} with group={} need {}", input.shape(), input.dim(1),
          weights.shape(), groups, weights.dim(1) * groups);
  return {input.dim(0), groups, input.dim(1), weights.dim(0), std::move(window)};
}

Convolution resolve_conv_transpose(const Attributes& attributes, const Tensor& input, const Tensor& weights) {
  Shape spatial = spatial_shape(input);
  Window window = resolve_transposed_window(attributes, std::move(spatial), kernel_of(attributes, input, weights));
  const int64_t groups = groups_of(attributes, weights);
  require(input.dim(1) == weights.dim(0), "the input {} has {} channels, but the weights {} need {}", input.shape(),
          input.dim(1), weights.shape(), weights.dim(0));
  return {input.dim(0), groups, input.dim(1), weights.dim(1) * groups, std::move(window)};
}

}  // namespace jumar
