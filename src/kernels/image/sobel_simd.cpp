// With the window a b c / d e f / g h i, |gx| + |gy| = max(|gx + gy|, |gx - gy|), and
//
//   (gx + gy) / 2 = (h + i) + (f - d) - (a + b)        (gx - gy) / 2 = (b + c) + (f - d) - (g + h).
//
// So the magnitude needs only the sums of neighbouring pixels, and each row's sums serve three output rows.
#include "kernels/image/bytes.h"
#include "kernels/image/sobel.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<uint8_t> kByteTag;
constexpr hn::ScalableTag<int16_t> kTag;
constexpr hn::ScalableTag<uint16_t> kUnsignedTag;
using Shorts = hn::Vec<decltype(kTag)>;
constexpr int64_t kBytes = HWY_MAX_BYTES;

const uint8_t* row_of(const SobelPicture& picture, int64_t y) {
  return picture.data + (y < 0 ? 0 : y < picture.height ? y : picture.height - 1) * picture.row_bytes;
}

// How far the neighbours of byte `at` are: 0 where the border repeats it.
struct Reach {
  int64_t left;
  int64_t right;
};

HWY_INLINE Reach reach_of(const SobelPicture& picture, int64_t at) {
  return {at < picture.channels ? 0 : -picture.channels,
          at + picture.channels < picture.row_bytes ? picture.channels : 0};
}

void gradients(const SobelPicture& given, int64_t begin, int64_t end, int16_t* across, int16_t* down) {
  const SobelPicture picture = given;
  const int64_t channels = picture.channels;
  for (int64_t y = begin; y < end; ++y) {
    const uint8_t* const rows[] = {row_of(picture, y - 1), row_of(picture, y), row_of(picture, y + 1)};
    const auto write = [&](auto tag, int64_t at, Reach reach) HWY_ATTR {
      const auto pixel = [&](int row, int64_t side) HWY_ATTR { return load_bytes(tag, rows[row] + at + side); };
      const auto falling = pixel(2, reach.right) - pixel(0, reach.left);
      const auto rising = pixel(0, reach.right) - pixel(2, reach.left);
      const auto gx = falling + rising + hn::ShiftLeft<1>(pixel(1, reach.right) - pixel(1, reach.left));
      const auto gy = falling - rising + hn::ShiftLeft<1>(pixel(2, 0) - pixel(0, 0));
      if (across != nullptr) hn::StoreU(gx, tag, across + y * picture.row_bytes + at);
      if (down != nullptr) hn::StoreU(gy, tag, down + y * picture.row_bytes + at);
    };
    cover_row<int16_t>(picture.row_bytes - 2 * channels,
                       [&](auto tag, int64_t at) HWY_ATTR { write(tag, channels + at, {-channels, channels}); });
    for (int64_t c = 0; c < channels; ++c) {
      for (const int64_t at : {c, picture.row_bytes - 1 - c})
        write(hn::CappedTag<int16_t, 1>(), at, reach_of(picture, at));
    }
  }
}

// Each byte plus its left neighbour, and plus its right one.
struct Sums {
  Shorts left;
  Shorts right;
};

// Even and odd bytes go into vectors of their own, which takes no shuffle.
struct RowSums {
  Sums even;
  Sums odd;
};

HWY_INLINE Shorts even_bytes(const uint8_t* source) {
  return hn::BitCast(kTag, hn::LoadU(kByteTag, source)) & hn::Set(kTag, 0xFF);
}

HWY_INLINE Shorts odd_bytes(const uint8_t* source) {
  return hn::BitCast(kTag, hn::ShiftRight<8>(hn::BitCast(kUnsignedTag, hn::LoadU(kByteTag, source))));
}

HWY_INLINE Shorts add_pairs(const uint8_t* source) {
  [[maybe_unused]] const auto bytes = hn::LoadU(kByteTag, source).raw;
#if HWY_TARGET == HWY_AVX3
  return Shorts{_mm512_maddubs_epi16(bytes, _mm512_set1_epi8(1))};
#elif HWY_TARGET == HWY_AVX2
  return Shorts{_mm256_maddubs_epi16(bytes, _mm256_set1_epi8(1))};
#elif HWY_TARGET == HWY_SSE4
  return Shorts{_mm_maddubs_epi16(bytes, _mm_set1_epi8(1))};
#else
  return even_bytes(source) + odd_bytes(source);
#endif
}

template <bool IsGrey>
HWY_INLINE RowSums sums_at(const uint8_t* source, int64_t channels) {
  if constexpr (IsGrey) {
    const Shorts between = add_pairs(source);
    return {{add_pairs(source - 1), between}, {between, add_pairs(source + 1)}};
  } else {
    return {{even_bytes(source - channels) + even_bytes(source), even_bytes(source) + even_bytes(source + channels)},
            {odd_bytes(source - channels) + odd_bytes(source), odd_bytes(source) + odd_bytes(source + channels)}};
  }
}

HWY_INLINE Shorts half_magnitude(const Sums& above, const Sums& middle, const Sums& below) {
  const Shorts across = middle.right - middle.left;
  return hn::Min(hn::Max(hn::Abs(below.right - above.left + across), hn::Abs(above.right - below.left + across)),
                 hn::Set(kTag, 255));
}

template <bool IsGrey, int Rows>
HWY_INLINE void magnitude_of_rows(const SobelPicture& picture, int64_t y, uint8_t* output) {
  const int64_t channels = IsGrey ? 1 : picture.channels;
  const int64_t length = picture.row_bytes;
  const uint8_t* rows[Rows + 2];
  JUMAR_UNROLL
  for (int row = 0; row < Rows + 2; ++row) rows[row] = row_of(picture, y + row - 1);
  output += y * length;

  const auto write_singly = [&](int64_t at) {
    const auto [left, right] = reach_of(picture, at);
    JUMAR_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const uint8_t* above = rows[row] + at;
      const uint8_t* below = rows[row + 2] + at;
      const int across = rows[row + 1][at + right] - rows[row + 1][at + left];
      const int down = *below - *above;
      const int half = HWY_MAX(__builtin_abs(across + down + below[right] - above[left]),
                               __builtin_abs(across - down + above[right] - below[left]));
      output[row * length + at] = HWY_MIN(2 * half, 255);
    }
  };
  const auto write_vector = [&](int64_t at) HWY_ATTR {
    RowSums above = sums_at<IsGrey>(rows[0] + at, channels);
    RowSums middle = sums_at<IsGrey>(rows[1] + at, channels);
    JUMAR_UNROLL
    for (int row = 0; row < Rows; ++row) {
      const RowSums below = sums_at<IsGrey>(rows[row + 2] + at, channels);
      const auto halves = hn::BitCast(kByteTag, half_magnitude(above.even, middle.even, below.even) |
                                                    hn::ShiftLeft<8>(half_magnitude(above.odd, middle.odd, below.odd)));
      hn::StoreU(hn::SaturatedAdd(halves, halves), kByteTag, output + row * length + at);
      above = middle;
      middle = below;
    }
  };

  const int64_t last = length - channels - kBytes;
  if (last < channels) {
    for (int64_t at = 0; at < length; ++at) write_singly(at);
    return;
  }
  // After the first vector, they start on multiples of their size, so that aligned rows get aligned stores.
  for (int64_t at = channels; at < last; at = (at + kBytes) & -kBytes) write_vector(at);
  write_vector(last);
  for (int64_t c = 0; c < channels; ++c) {
    write_singly(c);
    write_singly(length - 1 - c);
  }
}

template <bool IsGrey>
void magnitude(const SobelPicture& given, int64_t begin, int64_t end, uint8_t* output) {
  constexpr int kRows = 4;
  const SobelPicture picture = given;
  for (; begin + kRows <= end; begin += kRows) magnitude_of_rows<IsGrey, kRows>(picture, begin, output);
  for (; begin < end; ++begin) magnitude_of_rows<IsGrey, 1>(picture, begin, output);
}

constexpr SobelKernels kSobelKernels{gradients, magnitude<false>, magnitude<true>};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(SobelKernels, kSobelKernels)
