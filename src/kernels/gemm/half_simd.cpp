#include <array>
#include <utility>

#include "kernels/gemm/half.h"
#include "kernels/gemm/spilled_sums.h"
#include "kernels/loops.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

// One tile takes all rows, so that each weight is read and widened once.
constexpr int kHalfVectors = kRegisters == 32 ? 4 : 3;
constexpr int kHalfRows = (kRegisters - kHalfVectors - 1) / kHalfVectors;

template <typename Half>
HWY_INLINE Floats widen(const uint16_t* source) {
  return hn::PromoteTo(kFloatTag, hn::LoadU(hn::Rebind<Half, FloatTag>(), reinterpret_cast<const Half*>(source)));
}

template <int Rows, typename Half>
void multiply_rows(const PanelProduct& p, const uint16_t* weights) {
  Floats sums[Rows][kHalfVectors];
  JUMAR_UNROLL
  for (int i = 0; i < Rows * kHalfVectors; ++i) sums[i / kHalfVectors][i % kHalfVectors] = splat(0);
  for (int64_t k = 0; k < p.segment_length; ++k, weights += kHalfVectors * kLanes) {
    Floats wide[kHalfVectors];
    JUMAR_UNROLL
    for (int v = 0; v < kHalfVectors; ++v) wide[v] = widen<Half>(weights + v * kLanes);
    JUMAR_UNROLL
    for (int r = 0; r < Rows; ++r) {
      const Floats x = splat(p.a[r * p.a_pitch + k]);
      JUMAR_UNROLL
      for (int v = 0; v < kHalfVectors; ++v) accumulate(sums[r][v], x, wide[v]);
    }
  }
  float spilled[Rows][kHalfVectors * kLanes];
  JUMAR_UNROLL
  for (int i = 0; i < Rows * kHalfVectors; ++i) {
    store(sums[i / kHalfVectors][i % kHalfVectors], &spilled[i / kHalfVectors][i % kHalfVectors * kLanes]);
  }
  for (int r = 0; r < Rows; ++r) finish_row(p, spilled[r], r);
}

template <typename Half, int... LessOne>
constexpr auto by_rows(std::integer_sequence<int, LessOne...> /*unused*/) {
  return std::array{multiply_rows<LessOne + 1, Half>...};
}

void multiply_half(const PanelProduct& p, HalfFormat format, const uint16_t* weights) {
  constexpr auto kCounts = std::make_integer_sequence<int, kHalfRows>();
  static constexpr std::array kByFormat = {by_rows<hwy::bfloat16_t>(kCounts), by_rows<hwy::float16_t>(kCounts)};
  kByFormat[static_cast<size_t>(format)][p.rows - 1](p, weights);
}

template <typename Half>
HWY_INLINE HalfFit narrow_to(const float* values, int64_t count, uint16_t* target) {
  const hn::Rebind<Half, FloatTag> half_tag;
  const hn::RebindToUnsigned<FloatTag> words;
  // Some versions of Highway cut bits off, and turn what is too large into a finite number.
  constexpr bool kIsBrain = std::is_same_v<Half, hwy::bfloat16_t>;
  constexpr uint32_t kHalfUnit = kIsBrain ? 0x8000 : 0x1000;
  bool is_exact = true;
  for (int64_t i = 0; i < count; i += kLanes) {
    const Floats x = load(values + i);
    if (!hn::AllTrue(kFloatTag, hn::Abs(x) <= splat(kIsBrain ? 0x1.FEp127F : 65504))) return HalfFit::not_finite;
    const auto bits = hn::And(hn::BitCast(words, x) + hn::Set(words, kHalfUnit), hn::Set(words, -2 * kHalfUnit));
    hn::StoreU(hn::DemoteTo(half_tag, hn::BitCast(kFloatTag, bits)), half_tag, reinterpret_cast<Half*>(target + i));
    is_exact = is_exact && hn::AllTrue(kFloatTag, widen<Half>(target + i) == x);
  }
  return is_exact ? HalfFit::exact : HalfFit::rounded;
}

HalfFit narrow(const float* values, int64_t count, HalfFormat format, uint16_t* target) {
  return format == HalfFormat::bfloat16 ? narrow_to<hwy::bfloat16_t>(values, count, target)
                                        : narrow_to<hwy::float16_t>(values, count, target);
}

constexpr HalfKernels kHalf{kHalfVectors * kLanes, kHalfRows, multiply_half, narrow};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(HalfKernels, kHalf)
