#include "kernels/image/blur.h"
#include "kernels/image/bytes.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

constexpr int kAnyRadius = 0;

// With a fixed radius it holds a copy of the weights, which no store can change, so that they stay in registers.
template <int Radius>
class Filter {
 public:
  explicit Filter(const BlurWeights& given) : given_(given) { std::memcpy(copy_, given.weights, sizeof(copy_)); }

  // The sum of weight * value(distance), for distances from -radius to radius.
  template <typename Tag, typename Value>
  HWY_INLINE hn::Vec<Tag> apply(Tag tag, const Value& value) const {
    const int64_t radius = Radius == kAnyRadius ? given_.radius : Radius;
    const uint16_t* weights = Radius == kAnyRadius ? given_.weights : copy_;
    auto sum = value(0) * hn::Set(tag, weights[radius]);
#pragma GCC unroll 3
    for (int64_t i = 0; i < radius; ++i) sum += (value(i - radius) + value(radius - i)) * hn::Set(tag, weights[i]);
    return sum;
  }

 private:
  BlurWeights given_;
  uint16_t copy_[Radius + 1];
};

template <int Radius>
void down(const BlurWeights& weights, const uint8_t* const* given_rows, int64_t count, SplitSums sums) {
  const Filter<Radius> filter(weights);
  const uint8_t* copies[2 * Radius + 1];
  std::memcpy(copies, given_rows, sizeof(copies));
  const uint8_t* const* rows = Radius == kAnyRadius ? given_rows + weights.radius : copies + Radius;
  cover_row<uint16_t>(count, [&](auto tag, int64_t at) HWY_ATTR {
    const auto sum = filter.apply(tag, [&](int64_t i) HWY_ATTR { return load_bytes(tag, rows[i] + at); });
    hn::StoreU(hn::ShiftRight<8>(sum), tag, sums.high + at);
    hn::StoreU(sum & hn::Set(tag, 0xFF), tag, sums.low + at);
  });
}

// Stores (high * 256 + low) / divisor, rounded. Floats hold these sums exactly, and no quotient comes near enough to
// the next integer to be rounded up to it.
template <typename Tag, typename Half>
HWY_INLINE void store_quotients(Tag tag, Half high, Half low, int32_t divisor, uint8_t* target) {
  const hn::RebindToFloat<Tag> float_tag;
  const auto sum = hn::ShiftLeft<8>(hn::PromoteTo(tag, high)) + hn::PromoteTo(tag, low) + hn::Set(tag, divisor / 2);
  const auto quotient = hn::ConvertTo(float_tag, sum) / hn::Set(float_tag, static_cast<float>(divisor));
  store_bytes(hn::ConvertTo(tag, quotient), tag, target);
}

template <int Radius, bool Divides>
void across_row(const BlurWeights& weights, SplitSums sums, int64_t step, int32_t divisor, int64_t count,
                uint8_t* row) {
  const Filter<Radius> filter(weights);
  cover_row<uint16_t>(count, [&](auto tag, int64_t at) HWY_ATTR {
    using Tag = decltype(tag);
    const auto high = filter.apply(tag, [&](int64_t i) HWY_ATTR { return hn::LoadU(tag, sums.high + at + i * step); });
    const auto low = filter.apply(tag, [&](int64_t i) HWY_ATTR { return hn::LoadU(tag, sums.low + at + i * step); });
    if constexpr (!Divides) {
      const hn::RebindToSigned<Tag> signed_tag;
      const auto rounded = hn::ShiftRight<8>(high + hn::ShiftRight<8>(low) + hn::Set(tag, 128));
      store_bytes(hn::BitCast(signed_tag, rounded), signed_tag, row + at);
    } else if constexpr (hn::MaxLanes(Tag()) == 1) {
      store_quotients(hn::Rebind<int32_t, Tag>(), high, low, divisor, row + at);
    } else {
      const hn::Half<Tag> half;
      const hn::Repartition<int32_t, Tag> wide;
      store_quotients(wide, hn::LowerHalf(half, high), hn::LowerHalf(half, low), divisor, row + at);
      store_quotients(wide, hn::UpperHalf(half, high), hn::UpperHalf(half, low), divisor, row + at + kLanes);
    }
  });
}

void across(const BlurWeights& weights, SplitSums sums, int64_t step, int32_t divisor, int64_t count, uint8_t* row) {
  const auto version = divisor == 1 << 16 ? across_row<kAnyRadius, false> : across_row<kAnyRadius, true>;
  version(weights, sums, step, divisor, count, row);
}

void slide(const uint8_t* entering, const uint8_t* leaving, int64_t count, uint16_t* sums) {
  const auto update = [=](auto tag, int64_t at) HWY_ATTR {
    auto sum = hn::LoadU(tag, sums + at) + load_bytes(tag, entering + at);
    if (leaving != nullptr) sum -= load_bytes(tag, leaving + at);
    hn::StoreU(sum, tag, sums + at);
  };
  // It works in place, so no vector may overlap another.
  int64_t at = 0;
  for (; at + 2 * kLanes <= count; at += 2 * kLanes) update(hn::ScalableTag<uint16_t>(), at);
  for (; at < count; ++at) update(hn::CappedTag<uint16_t, 1>(), at);
}

void box_across(const uint16_t* sums, int64_t radius, int64_t step, Reciprocal reciprocal, int64_t count,
                uint8_t* row) {
  cover_row<uint16_t>(count, [=](auto tag, int64_t at) HWY_ATTR {
    const hn::RebindToSigned<decltype(tag)> signed_tag;
    auto sum = hn::LoadU(tag, sums + at) + hn::Set(tag, reciprocal.half);
    for (int64_t distance = radius * step; distance > 0; distance -= step) {
      sum += hn::LoadU(tag, sums + at - distance) + hn::LoadU(tag, sums + at + distance);
    }
    const auto quotient = hn::ShiftRightSame(hn::MulHigh(sum, hn::Set(tag, reciprocal.factor)), reciprocal.shift);
    store_bytes(hn::BitCast(signed_tag, quotient), signed_tag, row + at);
  });
}

template <int Radius>
constexpr BlurSteps kSteps{down<Radius>, across_row<Radius, false>};

constexpr BlurKernels kBlurKernels{{down<kAnyRadius>, across}, {kSteps<1>, kSteps<2>, kSteps<3>}, {slide, box_across}};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(BlurKernels, kBlurKernels)
