// Cast, CastLike and BitCast. The attributes "saturate" and "round_mode" concern only 8-bit floats, which are refused.
#include <cstring>

#include "graph/builder.h"
#include "ops/elementwise/engine.h"

namespace jumar {
namespace {

TensorTypes cast_shape(const Call& call) {
  return {{data_type_from_onnx(call.attributes().integer("to")), call.input(0).shape()}};
}

void cast(const Call& call) { call.output(0) = call.input(0).cast(call.output(0).element()); }

const Elementwise kCast(
    {.name = "Cast", .attributes = "to saturate round_mode", .shape = cast_shape, .reference = cast});

// As a Cast it no longer depends on its second input, so a constant folds.
const Registration kCastLike({
    .name = "CastLike",
    .inputs = {2},
    .attributes = "saturate round_mode",
    .expand =
        [](const Call& call, Builder& builder, const std::vector<ValueId>& inputs) {
          return std::vector{builder.cast(inputs[0], call.input(1).element())};
        },
});

TensorTypes bit_cast_shape(const Call& call) {
  TensorTypes types = cast_shape(call);
  require(size_of(types[0].element) == size_of(call.input(0).element()), "{} and {} are not of the same width",
          call.input(0).element(), types[0].element);
  return types;
}

void bit_cast(const Call& call) { std::memcpy(call.output(0).data(), call.input(0).data(), call.input(0).bytes()); }

const Elementwise kBitCast({.name = "BitCast", .attributes = "to", .shape = bit_cast_shape, .reference = bit_cast});

}  // namespace
}  // namespace jumar
