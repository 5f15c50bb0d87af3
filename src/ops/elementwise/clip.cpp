#include "ops/elementwise/clip.h"

#include <limits>

#include "ops/elementwise/engine.h"
#include "ops/tensor/arguments.h"

namespace jumar {
namespace {

// A scalar, or absent for no bound.
Tensor bound(const Call& call, std::string_view attribute, size_t input) {
  if (call.has_input(input)) return call.value(input);
  return call.attributes().has(attribute) ? Tensor::scalar(call.attributes().real(attribute)) : Tensor();
}

TensorTypes clip_shape(const Call& call) {
  require(call.inputs().size() == 1 || !(call.attributes().has("min") || call.attributes().has("max")),
          "it has bounds both as attributes and as inputs");
  require_single(call, 1, {call.input(0).element()});
  require_single(call, 2, {call.input(0).element()});
  return same_as_input(call);
}

void clip(const Call& call) {
  with_wide_type(call.input(0).element(), [&]<typename T>(T) {
    using Limits = std::numeric_limits<T>;
    const T top = Limits::has_infinity ? Limits::infinity() : Limits::max();
    const T bottom = Limits::has_infinity ? -top : Limits::lowest();
    const Tensor min = bound(call, "min", 1);
    const Tensor max = bound(call, "max", 2);
    const T low = min.present() ? min.to_vector<T>()[0] : bottom;
    const T high = max.present() ? max.to_vector<T>()[0] : top;
    map_as<T>(call, [=](T x) { return smaller(larger(x, low), high); });
  });
}

const Elementwise kClip({
    .name = "Clip",
    .inputs = {1, 3},
    .types = kNumbers,
    .attributes = "min max",
    .shape = clip_shape,
    .reference = clip,
});

}  // namespace

std::pair<double, double> clip_bounds(const Call& call) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Tensor min = bound(call, "min", 1);
  const Tensor max = bound(call, "max", 2);
  return {min.present() ? min.to_double() : -kInfinity, max.present() ? max.to_double() : kInfinity};
}

}  // namespace jumar
