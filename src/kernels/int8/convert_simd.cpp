#include <algorithm>

#include "kernels/int8/bytes.h"
#include "kernels/int8/convert.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<uint8_t> kByteTag;
constexpr int64_t kByteLanes = HWY_MAX_BYTES;

// It divides, as ONNX says: a product with the reciprocal would round some halves the other way.
void quantize(const float* x, int64_t count, Quantization q, uint8_t* y) {
  const Floats scale = splat(q.scale);
  const Floats low = splat(static_cast<float>(-q.zero));
  const Floats high = splat(static_cast<float>(255 - q.zero));
  const Ints zero = splat_int(q.zero + q.flip);
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store_bytes(round_to_bytes(load(x + i) / scale, low, high, zero), y + i);
  if (i < count) store_bytes(round_to_bytes(load_first(x + i, count - i) / scale, low, high, zero), y + i, count - i);
}

void dequantize(const uint8_t* x, int64_t count, Quantization q, float* y) {
  const auto real = [q](Ints bytes) HWY_ATTR {
    return to_floats((bytes ^ splat_int(q.flip)) - splat_int(q.zero)) * splat(q.scale);
  };
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(real(load_bytes(x + i)), y + i);
  if (i < count) store_first(real(load_bytes(x + i, count - i)), y + i, count - i);
}

Range range(const float* x, int64_t count) {
  Floats least[2] = {splat(0), splat(0)};
  Floats most[2] = {splat(0), splat(0)};
  const auto take = [&](int chain, Floats values) HWY_ATTR {
    least[chain] = hn::Min(values, least[chain]);
    most[chain] = hn::Max(values, most[chain]);
  };
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    take(0, load(x + i));
    take(1, load(x + i + kLanes));
  }
  for (; i < count; i += kLanes) take(0, load_first(x + i, std::min(kLanes, count - i)));
  return {hn::GetLane(hn::MinOfLanes(kFloatTag, hn::Min(least[0], least[1]))),
          hn::GetLane(hn::MaxOfLanes(kFloatTag, hn::Max(most[0], most[1])))};
}

void flip_bytes(const uint8_t* x, int64_t count, uint8_t flip, uint8_t* y) {
  int64_t i = 0;
  for (; i + kByteLanes <= count; i += kByteLanes) {
    hn::StoreU(hn::LoadU(kByteTag, x + i) ^ hn::Set(kByteTag, flip), kByteTag, y + i);
  }
  for (; i < count; ++i) y[i] = x[i] ^ flip;
}

void widen(const uint8_t* x, int64_t count, uint8_t flip, int16_t* y) {
  const hn::ScalableTag<int16_t> wide;
  const hn::Rebind<uint8_t, decltype(wide)> narrow;
  int64_t i = 0;
  for (; i + kByteLanes / 2 <= count; i += kByteLanes / 2) {
    hn::StoreU(hn::PromoteTo(wide, hn::LoadU(narrow, x + i) ^ hn::Set(narrow, flip)), wide, y + i);
  }
  for (; i < count; ++i) y[i] = static_cast<int16_t>(x[i] ^ flip);
}

// These two map whole vectors, and return how far they came.
// A shuffle looks up sixteen entries. It gives zero for an index with its top bit set, or on Arm for any above 15.
int64_t look_up_by_shuffles(const uint8_t* x, int64_t count, const uint8_t* table, uint8_t* y) {
  const auto beyond = hn::Set(kByteTag, HWY_ARCH_X86 ? 0x70 : 0);
  decltype(hn::Zero(kByteTag)) parts[16];
  for (int64_t part = 0; part < 16; ++part) parts[part] = hn::LoadDup128(kByteTag, table + 16 * part);
  int64_t i = 0;
  for (; i + kByteLanes <= count; i += kByteLanes) {
    auto index = hn::LoadU(kByteTag, x + i);
    auto found = hn::Zero(kByteTag);
    JUMAR_UNROLL
    for (const auto& part : parts) {
      found |= hn::TableLookupBytesOr0(part, hn::SaturatedAdd(index, beyond));
      index -= hn::Set(kByteTag, 16);
    }
    hn::StoreU(found, kByteTag, y + i);
  }
  return i;
}

#if HWY_TARGET == HWY_AVX3
__attribute__((target("avx512bw,avx512vbmi"))) int64_t look_up_by_permutes(const uint8_t* x, int64_t count,
                                                                           const uint8_t* table, uint8_t* y) {
  const __m512i parts[] = {_mm512_loadu_si512(table), _mm512_loadu_si512(table + 64), _mm512_loadu_si512(table + 128),
                           _mm512_loadu_si512(table + 192)};
  int64_t i = 0;
  for (; i + kByteLanes <= count; i += kByteLanes) {
    const __m512i index = _mm512_loadu_si512(x + i);
    const __m512i low = _mm512_permutex2var_epi8(parts[0], index, parts[1]);
    const __m512i high = _mm512_permutex2var_epi8(parts[2], index, parts[3]);
    _mm512_storeu_si512(y + i, _mm512_mask_blend_epi8(_mm512_movepi8_mask(index), low, high));
  }
  return i;
}
#endif

void look_up(const uint8_t* x, int64_t count, const uint8_t* table, uint8_t* y) {
  auto vectors = look_up_by_shuffles;
#if HWY_TARGET == HWY_AVX3
  if (__builtin_cpu_supports("avx512vbmi")) vectors = look_up_by_permutes;
#endif
  for (int64_t i = vectors(x, count, table, y); i < count; ++i) y[i] = table[x[i]];
}

// Takes as many channels from `first` on as fill vectors of `Lanes` bytes, and returns where it stopped.
template <int Lanes>
HWY_INLINE int64_t pool_channels(const TapRows& rows, const uint8_t* x, int64_t first, int64_t channels, uint8_t flip,
                                 uint8_t* y) {
  const hn::CappedTag<uint8_t, Lanes> tag;
  const auto flips = hn::Set(tag, flip);
  for (; first + Lanes <= channels; first += Lanes) {
    auto most = hn::Zero(tag);
    for (int64_t tap = 0; tap < rows.segment_count; ++tap) {
      most = hn::Max(most, hn::LoadU(tag, x + rows.segments[tap] + first) ^ flips);
    }
    hn::StoreU(most ^ flips, tag, y + first);
  }
  return first;
}

void max_pool(const TapRows& rows, int64_t channels, uint8_t flip, uint8_t* y) {
  for (int64_t row = 0; row < rows.count; ++row, y += channels) {
    const uint8_t* x = rows.data + rows.pitch * rows.starts[row];
    int64_t done = pool_channels<kByteLanes>(rows, x, 0, channels, flip, y);
    done = pool_channels<8>(rows, x, done, channels, flip, y);
    pool_channels<1>(rows, x, done, channels, flip, y);
  }
}

constexpr ByteKernels kByteKernels{quantize, dequantize, range, flip_bytes, widen, look_up, max_pool};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(ByteKernels, kByteKernels)
