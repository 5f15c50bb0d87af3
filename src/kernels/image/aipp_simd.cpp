#include "kernels/image/aipp.h"
#include "kernels/image/bytes.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

// Shuffles across 128-bit blocks cost what wider vectors would save.
constexpr hn::Full128<uint8_t> kBlockTag;
constexpr int64_t kBlock = 16;

// Reads kBlock * Step bytes.
template <int Step>
HWY_INLINE hn::Vec128<uint8_t> load_every(const uint8_t* source) {
  hn::Vec128<uint8_t> wanted;
  hn::Vec128<uint8_t> others[3];
  if constexpr (Step == 2) hn::LoadInterleaved2(kBlockTag, source, wanted, others[0]);
  if constexpr (Step == 3) hn::LoadInterleaved3(kBlockTag, source, wanted, others[0], others[1]);
  if constexpr (Step == 4) hn::LoadInterleaved4(kBlockTag, source, wanted, others[0], others[1], others[2]);
  return wanted;
}

template <int Step, int Shift>
void extract_every(const uint8_t* first, int64_t left, int64_t count, uint8_t* plane) {
  constexpr int64_t kPixels = kBlock << Shift;
  const auto copy_one = [&](int64_t at) { plane[at] = first[((left + at) >> Shift) * Step]; };
  // A block starts on a byte's first pixel, and reads up to the byte after its last: so that one must exist.
  const int64_t begin = left & Shift;
  const int64_t end = begin + ((count - begin - 1) & ~int64_t{Shift});
  if (end - begin < kPixels) {
    for (int64_t at = 0; at < count; ++at) copy_one(at);
    return;
  }
  for (int64_t next = begin; next < end; next += kPixels) {
    const int64_t at = next < end - kPixels ? next : end - kPixels;
    const auto bytes = load_every<Step>(first + ((left + at) >> Shift) * Step);
    if constexpr (Shift == 0) {
      hn::StoreU(bytes, kBlockTag, plane + at);
    } else {
      hn::StoreInterleaved2(bytes, bytes, kBlockTag, plane + at);
    }
  }
  copy_one(0);
  for (int64_t at = end; at < count; ++at) copy_one(at);
}

void extract(const ChannelRow& row, int64_t left, int64_t count, uint8_t* plane) {
  if (row.step == 1) {
    std::memcpy(plane, row.first + left, count);
  } else if (row.shift == 1) {
    (row.step == 2 ? extract_every<2, 1> : extract_every<4, 1>)(row.first, left, count, plane);
  } else {
    constexpr decltype(&extract_every<2, 0>) kByStep[] = {extract_every<2, 0>, extract_every<3, 0>,
                                                          extract_every<4, 0>};
    kByStep[row.step - 2](row.first, left, count, plane);
  }
}

template <int Channels, bool UsesMatrix>
void normalize_pixels(const PixelRecipe& given, const uint8_t* const* given_planes, int64_t count, float* pixels) {
  // Copies, which the stores cannot change.
  const PixelRecipe how = given;
  const uint8_t* const planes[] = {given_planes[0], given_planes[1], given_planes[2], given_planes[3]};
  cover_row<float>(count, [&](auto tag, int64_t at) HWY_ATTR {
    const hn::RebindToSigned<decltype(tag)> integer_tag;
    hn::Vec<decltype(tag)> values[4];
    JUMAR_UNROLL
    for (int c = 0; c < Channels; ++c) {
      auto value = load_bytes(integer_tag, planes[c] + at);
      if (UsesMatrix && c < 3) {
        value = hn::Set(integer_tag, how.offsets[c]);
        JUMAR_UNROLL
        for (int k = 0; k < 3; ++k)
          value += load_bytes(integer_tag, planes[k] + at) * hn::Set(integer_tag, how.matrix[c][k]);
        value = hn::Min(hn::Max(hn::ShiftRight<8>(value), hn::Zero(integer_tag)), hn::Set(integer_tag, 255));
      }
      values[c] = (hn::ConvertTo(tag, value) - hn::Set(tag, how.subtracted[c])) * hn::Set(tag, how.scale[c]);
    }
    float* target = pixels + at * Channels;
    if constexpr (Channels == 1) hn::StoreU(values[0], tag, target);
    if constexpr (Channels == 2) hn::StoreInterleaved2(values[0], values[1], tag, target);
    if constexpr (Channels == 3) hn::StoreInterleaved3(values[0], values[1], values[2], tag, target);
    if constexpr (Channels == 4) hn::StoreInterleaved4(values[0], values[1], values[2], values[3], tag, target);
  });
}

template <bool UsesMatrix>
constexpr decltype(&normalize_pixels<1, false>) kByChannels[] = {
    normalize_pixels<1, UsesMatrix>, normalize_pixels<2, UsesMatrix>, normalize_pixels<3, UsesMatrix>,
    normalize_pixels<4, UsesMatrix>};

void normalize(const PixelRecipe& how, const uint8_t* const* planes, int channels, int64_t count, float* pixels) {
  (how.uses_matrix ? kByChannels<true> : kByChannels<false>)[channels - 1](how, planes, count, pixels);
}

constexpr AippKernels kAippKernels{extract, normalize};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(AippKernels, kAippKernels)
