#include "kernels/image/sample.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<int32_t> kTag;
constexpr hn::ScalableTag<uint8_t> kByteTag;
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

// The pixel at each offset and its right neighbour, each in the low bytes of a lane.
struct Neighbours {
  Integers left;
  Integers right;
};

template <int Channels>
HWY_INLINE Neighbours gather_neighbours(const uint8_t* data, Integers offsets) {
  const Integers left = hn::GatherOffset(kTag, reinterpret_cast<const int32_t*>(data), offsets);
  if constexpr (Channels <= 2) {
    return {left, hn::ShiftRight<8 * Channels>(left)};
  } else {
    return {left, hn::GatherOffset(kTag, reinterpret_cast<const int32_t*>(data + Channels), offsets)};
  }
}

HWY_INLINE Integers blend(Integers from, Integers to, Integers fraction) {
  return hn::ShiftLeft<kSampleBits>(from) + (to - from) * fraction;
}

// Stores the low `Channels` bytes of each lane.
template <int Channels>
HWY_INLINE void store_pixels(Integers packed, uint8_t* target) {
  alignas(16) uint8_t order[16];
  JUMAR_UNROLL
  for (int i = 0; i < 16; ++i) order[i] = (i / Channels * 4 + i % Channels) % 16;
  alignas(HWY_MAX_BYTES) uint8_t blocks[HWY_MAX_BYTES];
  hn::Store(hn::TableLookupBytes(hn::BitCast(kByteTag, packed), hn::LoadDup128(kByteTag, order)), kByteTag, blocks);
  JUMAR_UNROLL
  for (int block = 0; block < kLanes / 4; ++block) {
    std::memcpy(target + block * 4 * Channels, blocks + block * 16, 4 * Channels);
  }
}

template <int Channels>
void sample_row(const SampledPicture& given_picture, const SampledRow& given_row, uint8_t* pixels) {
  // Copies, which the stores cannot change.
  const SampledPicture picture = given_picture;
  const SampledRow row = given_row;
  if (row.count < kLanes) return sample_singly<Channels>(picture, row, 0, row.count, pixels);

  const int32_t pitch = picture.width * Channels;
  // A gather reads four bytes, which for the last pixels is more than there are.
  const Integers last_offset = hn::Set(kTag, pitch * (picture.height - 1) - Channels - 4);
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

    const Neighbours upper = gather_neighbours<Channels>(picture.data, offsets);
    const Neighbours lower = gather_neighbours<Channels>(picture.data + pitch, offsets);
    const Integers rightwards = x & hn::Set(kTag, kOne - 1);
    const Integers downwards = y & hn::Set(kTag, kOne - 1);
    Integers packed = hn::Zero(kTag);
    JUMAR_UNROLL
    for (int c = 0; c < Channels; ++c) {
      const auto channel = [&](Integers pixel)
                               HWY_ATTR { return hn::ShiftRightSame(pixel, 8 * c) & hn::Set(kTag, 255); };
      const Integers sum = blend(blend(channel(upper.left), channel(upper.right), rightwards),
                                 blend(channel(lower.left), channel(lower.right), rightwards), downwards);
      packed |= hn::ShiftLeftSame(hn::ShiftRight<2 * kSampleBits>(sum + hn::Set(kTag, kHalf)), 8 * c);
    }
    store_pixels<Channels>(packed, pixels + at * Channels);
  }
}

void sample(const SampledPicture& picture, const SampledRow& row, uint8_t* pixels) {
  constexpr decltype(&sample) kByChannels[] = {sample_row<1>, sample_row<2>, sample_row<3>, sample_row<4>};
  kByChannels[picture.channels - 1](picture, row, pixels);
}

constexpr SampleKernels kSampleKernels{sample};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(SampleKernels, kSampleKernels)
