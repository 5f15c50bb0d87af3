#include <algorithm>

#include "kernels/picture/rows.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<uint8_t> kByteTag;
constexpr hn::ScalableTag<int16_t> kShortTag;
constexpr hn::ScalableTag<int32_t> kIntTag;
using Bytes = hn::Vec<decltype(kByteTag)>;
using Shorts = hn::Vec<decltype(kShortTag)>;
using Ints = hn::Vec<decltype(kIntTag)>;
constexpr int64_t kBytes = HWY_MAX_BYTES;
constexpr int64_t kBlocks = kBytes / RowFilter::kWindow;

const RowKernels& plain() { return row_kernels(Isa::scalar); }

// For the body of a loop, which is compiled twice.
#define JUMAR_STEP HWY_ATTR __attribute__((always_inline))

// Calls step(x) for vectors of `width` that cover at least as many items. The last may overlap the one before.
template <typename Step>
HWY_INLINE void cover(int64_t count, int64_t width, const Step& step) {
  for (int64_t x = 0; x + width < count; x += width) step(x);
  step(count - width);
}

// Widening and narrowing both work within blocks of 16 bytes, so one undoes the other without a permutation.
HWY_INLINE Shorts lower_half(Bytes bytes) {
  return hn::BitCast(kShortTag, hn::InterleaveLower(kByteTag, bytes, hn::Zero(kByteTag)));
}
HWY_INLINE Shorts upper_half(Bytes bytes) {
  return hn::BitCast(kShortTag, hn::InterleaveUpper(kByteTag, bytes, hn::Zero(kByteTag)));
}

HWY_INLINE Bytes narrow(Shorts lower, Shorts upper) {
#if HWY_TARGET == HWY_AVX3
  return Bytes{_mm512_packus_epi16(lower.raw, upper.raw)};
#elif HWY_TARGET == HWY_AVX2
  return Bytes{_mm256_packus_epi16(lower.raw, upper.raw)};
#else
  const hn::Half<decltype(kByteTag)> half;
  return hn::Combine(kByteTag, hn::DemoteTo(half, upper), hn::DemoteTo(half, lower));
#endif
}

// Sums for a vector of bytes.
struct Sums {
  Ints parts[4];

  HWY_INLINE explicit Sums(int32_t start) {
    JUMAR_UNROLL
    for (Ints& part : parts) part = hn::Set(kIntTag, start);
  }

  // Adds the products of each pair of lanes.
  HWY_INLINE void add(int part, Shorts pairs, Shorts weights) {
    Ints odd = hn::Zero(kIntTag);
    const Ints even = hn::ReorderWidenMulAccumulate(kIntTag, pairs, weights, hn::Zero(kIntTag), odd);
    parts[part] = hn::Add(parts[part], hn::RearrangeToOddPlusEven(even, odd));
  }

  HWY_INLINE void add(Bytes a, Bytes b, int16_t a_weight, int16_t b_weight) {
    const Shorts weights = hn::BitCast(kShortTag, hn::Set(kIntTag, b_weight * 65536 + static_cast<uint16_t>(a_weight)));
    const Bytes lower = hn::InterleaveLower(kByteTag, a, b);
    const Bytes upper = hn::InterleaveUpper(kByteTag, a, b);
    add(0, lower_half(lower), weights);
    add(1, upper_half(lower), weights);
    add(2, lower_half(upper), weights);
    add(3, upper_half(upper), weights);
  }

  template <int kBits>
  HWY_INLINE Bytes bytes() const {
    return narrow(hn::ReorderDemote2To(kShortTag, hn::ShiftRight<kBits>(parts[0]), hn::ShiftRight<kBits>(parts[1])),
                  hn::ReorderDemote2To(kShortTag, hn::ShiftRight<kBits>(parts[2]), hn::ShiftRight<kBits>(parts[3])));
  }
};

void blend(const uint8_t* from, int64_t stride, const int16_t* weights, int64_t taps, int64_t count, int64_t ahead,
           uint8_t* to) {
  if (count < kBytes) return plain().blend(from, stride, weights, taps, count, ahead, to);
  if (taps == 2 && weights[0] > 0 && weights[1] > 0) {
    // a + (b - a) * weight stays in 16 bits, and rounds as the sum does.
    const Shorts weight = hn::Set(kShortTag, static_cast<int16_t>(weights[1] << (15 - kFilterBits)));
    const auto between = [&](Shorts a, Shorts b)
                             HWY_ATTR { return hn::Add(a, hn::MulFixedPoint15(hn::Sub(b, a), weight)); };
    return cover(count, kBytes, [&](int64_t x) JUMAR_STEP {
      __builtin_prefetch(from + ahead + x);
      __builtin_prefetch(from + ahead + stride + x);
      const Bytes a = hn::LoadU(kByteTag, from + x);
      const Bytes b = hn::LoadU(kByteTag, from + stride + x);
      hn::StoreU(narrow(between(lower_half(a), lower_half(b)), between(upper_half(a), upper_half(b))), kByteTag,
                 to + x);
    });
  }
  cover(count, kBytes, [&](int64_t x) JUMAR_STEP {
    Sums sums(1 << (kFilterBits - 1));
    const uint8_t* row = from + x;
    for (int64_t tap = 0; tap + 1 < taps; tap += 2) {
      sums.add(hn::LoadU(kByteTag, row + tap * stride), hn::LoadU(kByteTag, row + (tap + 1) * stride), weights[tap],
               weights[tap + 1]);
    }
    if (taps % 2 == 1) {
      sums.add(hn::LoadU(kByteTag, row + (taps - 1) * stride), hn::Zero(kByteTag), weights[taps - 1], 0);
    }
    hn::StoreU(sums.bytes<kFilterBits>(), kByteTag, to + x);
  });
}

template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_windows(Tag tag, const uint8_t* from, const int32_t* windows) {
  constexpr int64_t kWindows = hn::MaxLanes(Tag()) / RowFilter::kWindow;
  if constexpr (kWindows == 1) {
    return hn::LoadU(tag, from + *windows);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_windows(half, from, windows + kWindows / 2), load_windows(half, from, windows));
  }
}

void filter(const RowFilter& filter, const uint8_t* from, int64_t count, uint8_t* to) {
  auto [windows, picks, weights, steps] = filter;
  for (int64_t x = 0; x < count; x += kBytes) {
    Sums sums(1 << (kFilterBits - 1));
    for (int64_t step = 0; step < steps; ++step) {
      JUMAR_UNROLL
      for (int part = 0; part < RowFilter::kVectors; ++part) {
        const Bytes pairs = hn::TableLookupBytesOr0(load_windows(kByteTag, from, windows), hn::LoadU(kByteTag, picks));
        sums.add(part, hn::BitCast(kShortTag, pairs), hn::LoadU(kShortTag, weights));
        windows += kBlocks;
        picks += kBytes;
        weights += kBytes / 2;
      }
    }
    hn::StoreU(sums.bytes<kFilterBits>(), kByteTag, to + x);
  }
}

template <int kWays>
void split_into(const uint8_t* from, int64_t count, uint8_t* const* to) {
  uint8_t* rows[kWays];
  std::copy_n(to, kWays, rows);
  cover(count, kBytes, [&](int64_t x) JUMAR_STEP {
    Bytes v[kWays];
    if constexpr (kWays == 2) hn::LoadInterleaved2(kByteTag, from + 2 * x, v[0], v[1]);
    if constexpr (kWays == 3) hn::LoadInterleaved3(kByteTag, from + 3 * x, v[0], v[1], v[2]);
    if constexpr (kWays == 4) hn::LoadInterleaved4(kByteTag, from + 4 * x, v[0], v[1], v[2], v[3]);
    JUMAR_UNROLL
    for (int way = 0; way < kWays; ++way) hn::StoreU(v[way], kByteTag, rows[way] + x);
  });
}

void split(const uint8_t* from, int ways, int64_t count, uint8_t* const* to) {
  if (count < kBytes) return plain().split(from, ways, count, to);
  (ways == 2 ? split_into<2> : ways == 3 ? split_into<3> : split_into<4>)(from, count, to);
}

template <int kWays>
void merge_from(const uint8_t* const* from, int64_t count, uint8_t* to) {
  const uint8_t* rows[kWays];
  std::copy_n(from, kWays, rows);
  cover(count, kBytes, [&](int64_t x) JUMAR_STEP {
    Bytes v[kWays];
    JUMAR_UNROLL
    for (int way = 0; way < kWays; ++way) v[way] = hn::LoadU(kByteTag, rows[way] + x);
    if constexpr (kWays == 2) hn::StoreInterleaved2(v[0], v[1], kByteTag, to + 2 * x);
    if constexpr (kWays == 3) hn::StoreInterleaved3(v[0], v[1], v[2], kByteTag, to + 3 * x);
    if constexpr (kWays == 4) hn::StoreInterleaved4(v[0], v[1], v[2], v[3], kByteTag, to + 4 * x);
  });
}

void merge(const uint8_t* const* from, int ways, int64_t count, uint8_t* to) {
  if (count < kBytes) return plain().merge(from, ways, count, to);
  (ways == 2 ? merge_from<2> : ways == 3 ? merge_from<3> : merge_from<4>)(from, count, to);
}

template <int kOutputs>
void mix_into(const uint8_t* const* from, const ByteMix* given, int64_t count, uint8_t* const* to) {
  // Copies, because a store of bytes might otherwise change any of them.
  const uint8_t* const rows[] = {from[0], from[1], from[2]};
  ByteMix mixes[kOutputs];
  std::copy_n(given, kOutputs, mixes);
  cover(count, kBytes, [&](int64_t x) JUMAR_STEP {
    const Bytes a = hn::LoadU(kByteTag, rows[0] + x);
    const Bytes b = hn::LoadU(kByteTag, rows[1] + x);
    const Bytes c = hn::LoadU(kByteTag, rows[2] + x);
    JUMAR_UNROLL
    for (int output = 0; output < kOutputs; ++output) {
      const ByteMix& mix = mixes[output];
      Sums sums(mix.bias);
      sums.add(a, b, mix.weights[0], mix.weights[1]);
      sums.add(c, hn::Zero(kByteTag), mix.weights[2], 0);
      hn::StoreU(sums.bytes<kMixBits>(), kByteTag, to[output] + x);
    }
  });
}

void mix(const uint8_t* const* from, const ByteMix* mixes, int outputs, int64_t count, uint8_t* const* to) {
  if (count < kBytes) return plain().mix(from, mixes, outputs, count, to);
  (outputs == 1 ? mix_into<1> : outputs == 2 ? mix_into<2> : mix_into<3>)(from, mixes, count, to);
}

template <int kOutputs, bool kInterleaved>
void mix_floats_into(const uint8_t* const* from, const FloatMix* given, int64_t count, int64_t plane, float* to) {
  const uint8_t* const rows[] = {from[0], from[1], from[2]};
  FloatMix mixes[kOutputs];
  std::copy_n(given, kOutputs, mixes);
  cover(count, kLanes, [&](int64_t x) JUMAR_STEP {
    Floats samples[3];
    JUMAR_UNROLL
    for (int row = 0; row < 3; ++row) {
      const auto bytes = hn::LoadU(hn::Rebind<uint8_t, FloatTag>(), rows[row] + x);
      samples[row] = hn::ConvertTo(kFloatTag, hn::PromoteTo(kIntTag, bytes));
    }
    Floats values[kOutputs];
    JUMAR_UNROLL
    for (int output = 0; output < kOutputs; ++output) {
      const FloatMix& mix = mixes[output];
      Floats sum = splat(mix.bias);
      JUMAR_UNROLL
      for (int row = 0; row < 3; ++row) sum = hn::MulAdd(samples[row], splat(mix.weights[row]), sum);
      values[output] = hn::MulAdd(clamp(sum, splat(0), splat(255)), splat(mix.scale), splat(mix.shift));
      if constexpr (!kInterleaved) store(values[output], to + output * plane + x);
    }
    if constexpr (kInterleaved) hn::StoreInterleaved3(values[0], values[1], values[2], kFloatTag, to + 3 * x);
  });
}

void mix_floats(const uint8_t* const* from, const FloatMix* mixes, int outputs, int64_t count, int64_t plane,
                float* to) {
  if (count < kLanes) return plain().mix_floats(from, mixes, outputs, count, plane, to);
  if (outputs == 1) return mix_floats_into<1, false>(from, mixes, count, plane, to);
  (plane == 0 ? mix_floats_into<3, true> : mix_floats_into<3, false>)(from, mixes, count, plane, to);
}

constexpr RowKernels kRowKernels{kBlocks, blend, filter, split, merge, mix, mix_floats};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(RowKernels, kRowKernels)
