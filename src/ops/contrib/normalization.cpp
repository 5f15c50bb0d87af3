// ONNX Runtime's layer normalisations. "Simplified" is its name for RMSNormalization.
#include "graph/builder.h"
#include "ops/attention/parts.h"
#include "ops/nn/operands.h"
#include "ops/tensor/arguments.h"

namespace jumar {
namespace {

using Inputs = std::vector<ValueId>;

constexpr float kContribEpsilon = 1e-12F;

// 1 / sqrt(mean of squares + epsilon), over the axes from `axis` on.
ValueId inverse_root_mean_square(Builder& builder, ValueId x, int64_t rank, int64_t axis, float epsilon) {
  Shape axes = all_axes(rank);
  axes.erase(axes.begin(), axes.begin() + normalize_axis(axis, rank));
  x = builder.cast(x, DataType::float32);
  const ValueId mean = builder.add("ReduceMean", {builder.add("Mul", {x, x}), builder.list(axes)});
  return builder.add("Reciprocal", {builder.add("Sqrt", {builder.add("Add", {mean, builder.scalar(epsilon)})})});
}

Inputs expand_simplified(const Call& call, Builder& builder, const Inputs& inputs) {
  const Attributes& attributes = call.attributes();
  Inputs outputs = {builder.add("RMSNormalization", inputs, attributes)};
  if (call.has_output(1)) {
    outputs.push_back(inverse_root_mean_square(builder, inputs[0], call.input(0).rank(), attributes.integer("axis", -1),
                                               attributes.real("epsilon", 1e-5F)));
  }
  return outputs;
}

// The bias comes first, so that the product which made the input can take both additions.
ValueId add_bias_and_skip(const Call& call, Builder& builder, const Inputs& inputs, size_t bias) {
  require_one_element_type(call);
  require_broadcasts_to(call.input(1), call.input(0).shape(), "skip");
  if (!call.has_input(bias)) return builder.add("Add", {inputs[0], inputs[1]});
  require_broadcasts_to(call.input(bias), call.input(0).shape(), "the bias");
  return builder.add("Add", {builder.add("Add", {inputs[0], inputs[bias]}), inputs[1]});
}

Inputs expand_skip(const Call& call, Builder& builder, const Inputs& inputs) {
  const ValueId sum = add_bias_and_skip(call, builder, inputs, 4);
  Inputs outputs = builder.add_many("LayerNormalization", {sum, inputs[2], inputs[3]},
                                    call.has_output(1) || call.has_output(2) ? 3 : 1,
                                    {{"epsilon", call.attributes().real("epsilon", kContribEpsilon)}});
  outputs.resize(3, kNoValue);
  outputs.push_back(sum);
  return outputs;
}

Inputs expand_skip_simplified(const Call& call, Builder& builder, const Inputs& inputs) {
  const ValueId sum = add_bias_and_skip(call, builder, inputs, 3);
  const float epsilon = call.attributes().real("epsilon", kContribEpsilon);
  Inputs outputs = {builder.add("RMSNormalization", {sum, inputs[2]}, {{"epsilon", epsilon}}), kNoValue, kNoValue, sum};
  if (call.has_output(1) || call.has_output(2)) {
    outputs[2] = inverse_root_mean_square(builder, sum, call.input(0).rank(), -1, epsilon);
    outputs[1] = builder.add("Expand", {builder.scalar(0), builder.add("Shape", {outputs[2]})});  // no mean is taken
  }
  return outputs;
}

Inputs expand_embed(const Call& call, Builder& builder, const Inputs& inputs) {
  constexpr size_t kWords = 0;
  constexpr size_t kSegments = 1;
  constexpr size_t kWordTable = 2;
  constexpr size_t kPositionTable = 3;
  constexpr size_t kSegmentTable = 4;
  constexpr size_t kScale = 5;
  constexpr size_t kBias = 6;
  constexpr size_t kMask = 7;
  constexpr size_t kPositions = 8;
  const Shape& tokens = call.input(kWords).shape();
  require(tokens.size() == 2, "input_ids is {}, but must have two axes", tokens);
  require(call.has_input(kSegments) == call.has_input(kSegmentTable), "segment_ids and segment_embedding go together");
  const Tensor& scale = call.input(kScale);
  const auto look_up = [&](size_t table, ValueId indices) {
    require(call.input(table).rank() == 2 && scale.shape() == Shape{call.input(table).dim(1)},
            "an embedding is {}, but must have rows of gamma's shape {}", call.input(table).shape(), scale.shape());
    return builder.add("Gather", {inputs[table], indices});
  };
  for (const size_t index : {kSegments, kMask, kPositions}) {
    if (call.has_input(index)) require_broadcasts_to(call.input(index), tokens, fmt::format("input {}", index));
  }
  const ValueId places = call.has_input(kPositions) ? inputs[kPositions] : positions(builder, 0, tokens[1]);
  ValueId sum = builder.add("Add", {look_up(kWordTable, inputs[kWords]), look_up(kPositionTable, places)});
  if (call.has_input(kSegments)) sum = builder.add("Add", {sum, look_up(kSegmentTable, inputs[kSegments])});
  const ValueId y = builder.add("LayerNormalization", {sum, inputs[kScale], inputs[kBias]},
                                {{"epsilon", call.attributes().real("epsilon", kContribEpsilon)}});
  const ValueId mask = call.has_input(kMask) ? inputs[kMask] : builder.scalar(0, DataType::int32);
  const ValueId lengths = builder.add(
      "ReduceSum", {builder.add("Expand", {mask, builder.list(tokens)}), builder.list({1})}, {{"keepdims", 0}});
  return {y, builder.cast(lengths, DataType::int32), sum};
}

// ONNX Runtime puts this one in ONNX's own domain.
const Registration kSimplified({
    .name = "SimplifiedLayerNormalization",
    .inputs = {2},
    .outputs = {1, 2},
    .types = kFloats,
    .attributes = "axis epsilon stash_type",
    .expand = expand_simplified,
});

const Registration kSkip({
    .name = "com.microsoft.SkipLayerNormalization",
    .inputs = {3, 5},
    .outputs = {1, 4},
    .types = kFloats,
    .attributes = "epsilon",
    .expand = expand_skip,
});

const Registration kSkipSimplified({
    .name = "com.microsoft.SkipSimplifiedLayerNormalization",
    .inputs = {3, 4},
    .outputs = {1, 4},
    .types = kFloats,
    .attributes = "epsilon",
    .expand = expand_skip_simplified,
});

const Registration kEmbed({
    .name = "com.microsoft.EmbedLayerNormalization",
    .inputs = {1, 9},
    .outputs = {1, 3},
    .types = kIndexTypes,
    .attributes = "epsilon mask_index_type",
    .expand = expand_embed,
});

}  // namespace
}  // namespace jumar
