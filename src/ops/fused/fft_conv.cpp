#include "ops/fused/fft_conv.h"

#include "graph/builder.h"
#include "ops/fused/channels_last.h"
#include "ops/fused/epilogue.h"
#include "ops/registry.h"

namespace jumar {
namespace {

const Registration kFftConv({
    .name = "jumar.FftConv",
    .inputs = {2, 5},
    .types = {DataType::float32},
    .attributes =
        "auto_pad dilations group kernel_shape pads strides planar_input planar_output " JUMAR_EPILOGUE_ATTRIBUTES,
    .shape = [](const Call& call) -> TensorTypes {
      const ChannelsLastConv inner(call);
      TensorType output = operator_of(inner.call().node()).shape(inner.call())[0];
      if (call.attributes().flag("planar_output")) {
        output.shape = permute(output.shape, invert_permutation(channels_last_order(std::ssize(output.shape))));
      }
      return {output};
    },
    .expand = [](const Call& call, Builder& builder, const std::vector<ValueId>& inputs) -> std::vector<ValueId> {
      const ChannelsLastConv inner(call);
      const Shape order = channels_last_order(call.input(0).rank());
      std::vector<ValueId> ids = inputs;
      if (call.attributes().flag("planar_input")) ids[0] = builder.transpose(ids[0], order);
      const ValueId y = builder.add("nhwc.Conv", std::move(ids), inner.call().attributes());
      return {call.attributes().flag("planar_output") ? builder.transpose(y, invert_permutation(order)) : y};
    },
    .flops = [](const Call& call) { return find_operator("nhwc.Conv")->flops(call); },
});

}  // namespace

ChannelsLastConv::ChannelsLastConv(const Call& call)
    : node_(call.node()), inputs_(call.inputs().begin(), call.inputs().end()) {
  const Tensor& x = call.input(0);
  if (call.attributes().flag("planar_input") && x.rank() >= 3) {
    inputs_[0] = Tensor::placeholder({x.element(), permute(x.shape(), channels_last_order(x.rank()))});
  }
  node_.op = "nhwc.Conv";
  node_.attributes.erase("planar_input");
  node_.attributes.erase("planar_output");
}

}  // namespace jumar
