// jumar.Lookup, a plan-only operator: any function of one 8-bit tensor. Its second input has a result for each of the
// 256 bit patterns.
#include "ops/quantized/quantize.h"

namespace jumar {
namespace {

TensorTypes lookup_shape(const Call& call) {
  const Tensor& table = call.input(1);
  require(kBytes.contains(table.element()) && table.shape() == Shape{256}, "the table is {}, but must be 256 bytes",
          table.type());
  return {{table.element(), call.input(0).shape()}};
}

void lookup(const Call& call) {
  const std::byte* x = call.input(0).data();
  const std::byte* table = call.input(1).data();
  for (int64_t i = 0; i < call.input(0).count(); ++i) call.output(0).data()[i] = table[static_cast<uint8_t>(x[i])];
}

const Registration kLookup(
    {.name = "jumar.Lookup", .inputs = {2}, .types = kBytes, .shape = lookup_shape, .reference = lookup});

}  // namespace
}  // namespace jumar
