// Loops over rows of 8-bit pictures.
#pragma once

#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {

// Calls body(tag, at) until [0, count) is covered, with lanes of type T. The last vector overlaps the one before it, so
// the body must not read what it writes. A row that is shorter than a vector goes one lane at a time.
template <typename T, typename Body>
HWY_INLINE void cover_row(int64_t count, const Body& body) {
  constexpr int64_t kStep = HWY_MAX_BYTES / sizeof(T);
  if (count < kStep) {
    for (int64_t at = 0; at < count; ++at) body(hn::CappedTag<T, 1>(), at);
    return;
  }
  for (int64_t at = 0; at < count; at += kStep) body(hn::ScalableTag<T>(), at < count - kStep ? at : count - kStep);
}

// One byte for each lane of `tag`.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_bytes(Tag tag, const uint8_t* source) {
  return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<uint8_t, Tag>(), source));
}

// `Bytes` bytes from each offset. Plain loads are faster than AVX2's gathers.
template <size_t Bytes, typename Tag>
HWY_INLINE hn::Vec<Tag> load_pieces(Tag tag, const uint8_t* data, const int32_t* offsets) {
  constexpr size_t kCount = hn::MaxLanes(Tag()) / Bytes;
  if constexpr (kCount == 1) {
    return hn::LoadU(tag, data + *offsets);
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_pieces<Bytes>(half, data, offsets + kCount / 2),
                       load_pieces<Bytes>(half, data, offsets));
  }
}

// Saturates signed lanes.
template <typename Tag>
HWY_INLINE void store_bytes(hn::Vec<Tag> value, Tag, uint8_t* target) {
  const hn::Rebind<uint8_t, Tag> byte_tag;
  hn::StoreU(hn::DemoteTo(byte_tag, value), byte_tag, target);
}

}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
