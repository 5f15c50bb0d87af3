#include "kernels/image/bytes.h"
#include "kernels/image/sample.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<int32_t> kTag;
constexpr hn::ScalableTag<uint8_t> kByteTag;
constexpr hn::ScalableTag<int16_t> kShortTag;
using Integers = hn::Vec<decltype(kTag)>;

constexpr int32_t kOne = 1 << kSampleBits;
constexpr int32_t kHalf = kOne * kOne / 2;

// For pixels on the picture's edge, and rows shorter than a vector.
template <int Channels>
void sample_singly(const SampledPicture& picture, const SampledRow& row, int64_t begin, int64_t end, uint8_t* pixels) {
  const uint8_t outside[] = {picture.outside, picture.outside, picture.outside, picture.outside};
  const auto pixel = [&](int32_t x, int32_t y) {
    const bool is_inside = 0 <= x && x < picture.width && 0 <= y && y < picture.height;
    return is_inside ? picture.data + (y * picture.width + x) * Channels : outside;
  };
  for (int64_t at = begin; at < end; ++at) {
    const int32_t x = row.x + row.x_steps[at];
    const int32_t y = row.y + (row.y_steps != nullptr ? row.y_steps[at] : 0);
    const int32_t left = x >> kSampleBits;
    const int32_t top = y >> kSampleBits;
    const uint8_t* taps[] = {pixel(left, top), pixel(left + 1, top), pixel(left, top + 1), pixel(left + 1, top + 1)};
    for (int c = 0; c < Channels; ++c) {
      const int32_t upper = taps[0][c] * kOne + (taps[1][c] - taps[0][c]) * (x & (kOne - 1));
      const int32_t lower = taps[2][c] * kOne + (taps[3][c] - taps[2][c]) * (x & (kOne - 1));
      pixels[at * Channels + c] = (upper * kOne + (lower - upper) * (y & (kOne - 1)) + kHalf) >> (2 * kSampleBits);
    }
  }
}

// The sum of the two 16-bit products in each lane.
HWY_INLINE Integers weigh_pairs(Integers pairs, Integers weights) {
  Integers odd = hn::Zero(kTag);
  const Integers even = hn::ReorderWidenMulAccumulate(kTag, hn::BitCast(kShortTag, pairs),
                                                      hn::BitCast(kShortTag, weights), hn::Zero(kTag), odd);
  return hn::RearrangeToOddPlusEven(even, odd);
}

// Byte i of each 128-bit block becomes that block's byte `source(i)`, or zero for 0x80.
template <typename Source>
HWY_INLINE Integers shuffle(hn::Vec<decltype(kByteTag)> bytes, const Source& source) {
  alignas(16) uint8_t order[16];
  JUMAR_UNROLL
  for (int i = 0; i < 16; ++i) order[i] = source(i);
  return hn::BitCast(kTag, hn::TableLookupBytesOr0(bytes, hn::LoadDup128(kByteTag, order)));
}

// For each channel, the pixels at `offsets` blended with their right neighbours. A lane of `weights` has both weights.
template <int Channels>
HWY_INLINE void blend_across(const uint8_t* data, const int32_t* offsets, Integers weights,
                             Integers (&sums)[Channels]) {
  const auto side_by_side = [](int i) { return i / 8 * 8 + i % 8 / 2 + i % 2 * Channels; };
  // Eight bytes hold a pixel and its neighbour.
  const Integers first = shuffle(load_pieces<8>(kByteTag, data, offsets), side_by_side);
  const Integers second = shuffle(load_pieces<8>(kByteTag, data, offsets + kLanes / 2), side_by_side);
  JUMAR_UNROLL
  for (int c = 0; c < Channels; ++c) {
    const Integers two_channels = c < 2 ? hn::ConcatEven(kTag, second, first) : hn::ConcatOdd(kTag, second, first);
    const auto widened = [c](int i) { return i % 2 == 1 ? 0x80 : i / 4 * 4 + c % 2 * 2 + i % 4 / 2; };
    sums[c] = weigh_pairs(shuffle(hn::BitCast(kByteTag, two_channels), widened), weights);
  }
}

// Stores the low `Channels` bytes of each lane.
template <int Channels>
HWY_INLINE void store_pixels(Integers packed, uint8_t* target) {
  const auto together = [](int i) { return (i / Channels * 4 + i % Channels) % 16; };
  alignas(HWY_MAX_BYTES) int32_t blocks[kLanes];
  hn::Store(shuffle(hn::BitCast(kByteTag, packed), together), kTag, blocks);
  JUMAR_UNROLL
  for (int block = 0; block < kLanes / 4; ++block) {
    std::memcpy(target + block * 4 * Channels, blocks + block * 4, 4 * Channels);
  }
}

template <int Channels>
void sample_row(const SampledPicture& given_picture, const SampledRow& given_row, uint8_t* pixels) {
  // Copies, which the stores cannot change.
  const SampledPicture picture = given_picture;
  const SampledRow row = given_row;
  if (row.count < kLanes) return sample_singly<Channels>(picture, row, 0, row.count, pixels);

  const int32_t pitch = picture.width * Channels;
  // Each load reads eight bytes, which for the last pixels is more than there are.
  const Integers last_offset = hn::Set(kTag, pitch * (picture.height - 1) - 8);
  const Integers last_column = hn::Set(kTag, picture.width - 1);
  const Integers last_row = hn::Set(kTag, picture.height - 1);
  const Integers before = hn::Set(kTag, -1);
  for (int64_t next = 0; next < row.count; next += kLanes) {
    const int64_t at = next < row.count - kLanes ? next : row.count - kLanes;
    const Integers x = hn::Set(kTag, row.x) + hn::LoadU(kTag, row.x_steps + at);
    Integers y = hn::Set(kTag, row.y);
    if (row.y_steps != nullptr) y += hn::LoadU(kTag, row.y_steps + at);
    const Integers left = hn::ShiftRight<kSampleBits>(x);
    const Integers top = hn::ShiftRight<kSampleBits>(y);
    const Integers offsets = top * hn::Set(kTag, pitch) + left * hn::Set(kTag, Channels);

    // The distance in pixels from the nearest edge: from 1 on, all four taps are inside, and below 0, none.
    const Integers margin = hn::Min(hn::Min(left, top) - before, hn::Min(last_column - left, last_row - top));
    if (!hn::AllTrue(kTag, hn::And(margin > hn::Zero(kTag), offsets < last_offset))) {
      if (hn::AllTrue(kTag, margin < hn::Zero(kTag))) {
        std::memset(pixels + at * Channels, picture.outside, kLanes * Channels);
      } else {
        sample_singly<Channels>(given_picture, given_row, at, at + kLanes, pixels);
      }
      continue;
    }

    alignas(HWY_MAX_BYTES) int32_t places[kLanes];
    hn::Store(offsets, kTag, places);
    asm("" : "+m"(places));  // or GCC extracts each lane, which costs more than loading it
    const Integers rightwards = x & hn::Set(kTag, kOne - 1);
    const Integers downwards = y & hn::Set(kTag, kOne - 1);
    const Integers weights = hn::ShiftLeft<16>(rightwards) | (hn::Set(kTag, kOne) - rightwards);
    Integers upper[Channels];
    Integers lower[Channels];
    blend_across(picture.data, places, weights, upper);
    blend_across(picture.data + pitch, places, weights, lower);
    Integers packed = hn::Zero(kTag);
    JUMAR_UNROLL
    for (int c = 0; c < Channels; ++c) {
      const Integers sum = hn::ShiftLeft<kSampleBits>(upper[c]) + (lower[c] - upper[c]) * downwards;
      packed |= hn::ShiftLeftSame(hn::ShiftRight<2 * kSampleBits>(sum + hn::Set(kTag, kHalf)), 8 * c);
    }
    store_pixels<Channels>(packed, pixels + at * Channels);
  }
}

void sample(const SampledPicture& picture, const SampledRow& row, uint8_t* pixels) {
  constexpr decltype(&sample) kByChannels[] = {sample_row<1>, sample_row<2>, sample_row<3>, sample_row<4>};
  kByChannels[picture.channels - 1](picture, row, pixels);
}

template <bool UsesLower>
void sample_columns_of(const ColumnTaps& given, const uint8_t* upper, const uint8_t* lower, int32_t down,
                       uint8_t* pixels) {
  const ColumnTaps taps = given;
  const auto samples = [&](int64_t at) HWY_ATTR {
    const auto picks = hn::LoadU(kByteTag, taps.picks + 4 * at);
    const Integers weights = hn::BitCast(kTag, hn::LoadU(kShortTag, taps.weights + 2 * at));
    const int32_t* windows = taps.windows + static_cast<uint64_t>(at) / ColumnTaps::kOutputs;
    const auto across = [&](const uint8_t* row) HWY_ATTR {
      const auto pairs = hn::TableLookupBytesOr0(load_pieces<ColumnTaps::kWindow>(kByteTag, row, windows), picks);
      return weigh_pairs(hn::BitCast(kTag, pairs), weights);
    };
    const Integers above = across(upper);
    Integers sum = hn::ShiftLeft<kSampleBits>(above) + hn::LoadU(kTag, taps.biases + at);
    if constexpr (UsesLower) sum += (across(lower) - above) * hn::Set(kTag, down);
    return hn::ShiftRight<2 * kSampleBits>(sum);
  };
  int64_t at = 0;
  for (; at + kLanes <= taps.count; at += kLanes) store_bytes(samples(at), kTag, pixels + at);
  if (at == taps.count) return;
  uint8_t last[kLanes];
  store_bytes(samples(at), kTag, last);
  std::memcpy(pixels + at, last, taps.count - at);
}

void sample_columns(const ColumnTaps& taps, const uint8_t* upper, const uint8_t* lower, int32_t down, uint8_t* pixels) {
  static_assert(ColumnTaps::kPadding % kLanes == 0);
  (down == 0 ? sample_columns_of<false> : sample_columns_of<true>)(taps, upper, lower, down, pixels);
}

constexpr SampleKernels kSampleKernels{sample, sample_columns};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(SampleKernels, kSampleKernels)
