#include "kernels/elementwise/activation.h"
#include "kernels/elementwise/math.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

using Kind = Activation::Kind;

template <Kind Chosen>
HWY_INLINE Floats activate(Floats x, Floats alpha, Floats beta) {
  if constexpr (Chosen == Kind::clamp) return clamp(x, alpha, beta);
  if constexpr (Chosen == Kind::leaky_relu || Chosen == Kind::prelu) return leaky_relu(x, alpha);
  if constexpr (Chosen == Kind::hard_sigmoid) return hard_sigmoid(x, alpha, beta);
  if constexpr (Chosen == Kind::hard_swish) return x * hard_sigmoid(x, alpha, beta);
  if constexpr (Chosen == Kind::sigmoid) return sigmoid(x);
  if constexpr (Chosen == Kind::silu) return silu(x);
  if constexpr (Chosen == Kind::tanh) return tanh(x);
  if constexpr (Chosen == Kind::gelu) return gelu(x);
  if constexpr (Chosen == Kind::gelu_tanh) return gelu_tanh(x);
}

template <Kind Chosen>
void apply_kind(const Activation& activation, Block block, int64_t first_column) {
  constexpr bool kHasSlopes = Chosen == Kind::prelu;
  const float* slopes = kHasSlopes ? activation.slopes + first_column : nullptr;
  const Floats alpha = splat(activation.alpha);
  const Floats beta = splat(activation.beta);
  if (!kHasSlopes && block.pitch == block.columns) block = {block.data, 1, block.rows * block.columns, 0};
  const int64_t rest = block.columns & (kLanes - 1);
  const int64_t whole = block.columns - rest;
  for (int64_t row = 0; row < block.rows; ++row) {
    float* data = block.data + row * block.pitch;
    for (int64_t i = 0; i < whole; i += kLanes) {
      store(activate<Chosen>(load(data + i), kHasSlopes ? load(slopes + i) : alpha, beta), data + i);
    }
    if (rest == 0) continue;
    const Floats slope = kHasSlopes ? load_first(slopes + whole, rest) : alpha;
    store_first(activate<Chosen>(load_first(data + whole, rest), slope, beta), data + whole, rest);
  }
}

void apply(const Activation& activation, const Block& block, int64_t first_column) {
  switch (activation.kind) {
    case Kind::clamp:
      return apply_kind<Kind::clamp>(activation, block, first_column);
    case Kind::leaky_relu:
      return apply_kind<Kind::leaky_relu>(activation, block, first_column);
    case Kind::prelu:
      return apply_kind<Kind::prelu>(activation, block, first_column);
    case Kind::hard_sigmoid:
      return apply_kind<Kind::hard_sigmoid>(activation, block, first_column);
    case Kind::hard_swish:
      return apply_kind<Kind::hard_swish>(activation, block, first_column);
    case Kind::sigmoid:
      return apply_kind<Kind::sigmoid>(activation, block, first_column);
    case Kind::silu:
      return apply_kind<Kind::silu>(activation, block, first_column);
    case Kind::tanh:
      return apply_kind<Kind::tanh>(activation, block, first_column);
    case Kind::gelu:
      return apply_kind<Kind::gelu>(activation, block, first_column);
    case Kind::gelu_tanh:
      return apply_kind<Kind::gelu_tanh>(activation, block, first_column);
  }
}

constexpr ActivationKernels kActivationKernels{.apply = apply};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(ActivationKernels, kActivationKernels)
