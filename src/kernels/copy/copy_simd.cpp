#include <algorithm>

#include "kernels/copy/copy.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kVectorBytes = HWY_MAX_BYTES;
// From here on the C library's memcpy repays its call and its choice of a method.
constexpr int64_t kLongRun = 1024;

template <typename T>
HWY_INLINE const T* as(const std::byte* bytes) {
  return reinterpret_cast<const T*>(bytes);
}
template <typename T>
HWY_INLINE T* as(std::byte* bytes) {
  return reinterpret_cast<T*>(bytes);
}

// The ways to move one run, by its size. Where it is no multiple of the piece, the last piece overlaps the one before.
template <int Bytes>
struct OnePiece {
  static HWY_INLINE void move(const std::byte* from, std::byte* to, int64_t) { std::memcpy(to, from, Bytes); }
};

template <int Bytes>
struct TwoPieces {
  static HWY_INLINE void move(const std::byte* from, std::byte* to, int64_t unit) {
    std::memcpy(to, from, Bytes);
    std::memcpy(to + unit - Bytes, from + unit - Bytes, Bytes);
  }
};

struct Vectors {
  static HWY_INLINE void move(const std::byte* from, std::byte* to, int64_t unit) {
    const hn::ScalableTag<uint8_t> tag;
    const int64_t last = unit - kVectorBytes;
    for (int64_t i = 0; i < last; i += kVectorBytes) {
      hn::StoreU(hn::LoadU(tag, as<uint8_t>(from + i)), tag, as<uint8_t>(to + i));
    }
    hn::StoreU(hn::LoadU(tag, as<uint8_t>(from + last)), tag, as<uint8_t>(to + last));
  }
};

struct Library {
  static HWY_INLINE void move(const std::byte* from, std::byte* to, int64_t unit) { std::memcpy(to, from, unit); }
};

template <typename Action>
HWY_INLINE void with_mover(int64_t unit, const Action& action) {
  if (unit == 4) return action(OnePiece<4>());
  if (unit >= kLongRun) return action(Library());
  if (unit >= 64) return action(Vectors());
  if (unit >= 32) return action(TwoPieces<32>());
  if (unit >= 16) return action(TwoPieces<16>());
  if (unit >= 8) return action(TwoPieces<8>());
  if (unit >= 4) return action(TwoPieces<4>());
  if (unit >= 2) return action(TwoPieces<2>());
  return action(OnePiece<1>());
}

using PlaneCopy = void (*)(CopyAxis rows, CopyAxis columns, int64_t unit, const std::byte* from, std::byte* to);

template <typename Mover>
void copy_runs(CopyAxis rows, CopyAxis columns, int64_t unit, const std::byte* from, std::byte* to) {
  // Where the source is read across its rows, a strip keeps those cache lines until the next row needs them.
  const int64_t strip = rows.from == unit ? 64 : columns.extent;
  for (int64_t first = 0; first < columns.extent; first += strip) {
    const int64_t end = std::min(first + strip, columns.extent);
    for (int64_t row = 0; row < rows.extent; ++row) {
      const std::byte* source = from + row * rows.from;
      std::byte* target = to + row * rows.to;
#pragma GCC unroll 2
      for (int64_t i = first; i < end; ++i) Mover::move(source + i * columns.from, target + i * columns.to, unit);
    }
  }
}

// Each row, of at least one vector, repeats one element.
template <typename T>
void fill_rows(CopyAxis rows, CopyAxis columns, int64_t, const std::byte* from, std::byte* to) {
  const hn::ScalableTag<T> tag;
  const int64_t last = columns.extent * sizeof(T) - kVectorBytes;
  for (int64_t row = 0; row < rows.extent; ++row, from += rows.from, to += rows.to) {
    T element;
    std::memcpy(&element, from, sizeof(T));
    const auto value = hn::Set(tag, element);
#pragma GCC unroll 4
    for (int64_t i = 0; i < last; i += kVectorBytes) hn::StoreU(value, tag, as<T>(to + i));
    hn::StoreU(value, tag, as<T>(to + last));
  }
}

// Blocks of four floats from every fourth row of the source. Inserting from memory costs no shuffle.
template <typename Tag>
HWY_INLINE hn::Vec<Tag> load_blocks(Tag tag, const std::byte* from, int64_t step) {
  constexpr int64_t lanes = hn::MaxLanes(Tag());
  if constexpr (lanes == 4) {
    return hn::LoadU(tag, as<float>(from));
  } else {
    const hn::Half<Tag> half;
    return hn::Combine(tag, load_blocks(half, from + lanes / 2 * step, step), load_blocks(half, from, step));
  }
}

// Four rows of the target, one vector long, by a 4x4 transposition within each 128-bit block.
template <typename Tag>
HWY_INLINE void transpose_tile(Tag tag, const std::byte* from, int64_t from_step, std::byte* to, int64_t to_step) {
  const auto a = load_blocks(tag, from, from_step);
  const auto b = load_blocks(tag, from + from_step, from_step);
  const auto c = load_blocks(tag, from + 2 * from_step, from_step);
  const auto d = load_blocks(tag, from + 3 * from_step, from_step);
  const auto low_ac = hn::InterleaveLower(tag, a, c);
  const auto low_bd = hn::InterleaveLower(tag, b, d);
  const auto high_ac = hn::InterleaveUpper(tag, a, c);
  const auto high_bd = hn::InterleaveUpper(tag, b, d);
  hn::StoreU(hn::InterleaveLower(tag, low_ac, low_bd), tag, as<float>(to));
  hn::StoreU(hn::InterleaveUpper(tag, low_ac, low_bd), tag, as<float>(to + to_step));
  hn::StoreU(hn::InterleaveLower(tag, high_ac, high_bd), tag, as<float>(to + 2 * to_step));
  hn::StoreU(hn::InterleaveUpper(tag, high_ac, high_bd), tag, as<float>(to + 3 * to_step));
}

// For at least 4 rows and `Lanes` columns. The tiles at the edges move back to fit.
template <int Lanes>
void transpose(CopyAxis rows, CopyAxis columns, int64_t, const std::byte* from, std::byte* to) {
  // The rows are few enough for the prefetchers to follow, and take whole cache lines from the source.
  constexpr int64_t kBlockRows = 16;
  constexpr int64_t kBlockColumns = 256;
  for (int64_t left = 0; left < columns.extent; left += kBlockColumns) {
    const int64_t right = std::min(left + kBlockColumns, columns.extent);
    for (int64_t top = 0; top < rows.extent; top += kBlockRows) {
      const int64_t bottom = std::min(top + kBlockRows, rows.extent);
      for (int64_t j = left; j < right; j += Lanes) {
        const int64_t column = std::min(j, columns.extent - Lanes);
        for (int64_t i = top; i < bottom; i += 4) {
          const int64_t row = std::min(i, rows.extent - 4);
          transpose_tile(hn::CappedTag<float, Lanes>(), from + column * columns.from + row * 4, columns.from,
                         to + row * rows.to + column * 4, rows.to);
        }
      }
    }
  }
}

// Two or three planes become pixels, and back: the way into and out of channels-last, and channel shuffles.
template <typename T, int Channels>
void interleave(CopyAxis rows, CopyAxis columns, int64_t, const std::byte* from, std::byte* to) {
  const hn::ScalableTag<T> tag;
  constexpr int64_t lanes = kVectorBytes / sizeof(T);
  for (int64_t i = 0; i < rows.extent; i += lanes) {
    const int64_t pixel = std::min(i, rows.extent - lanes);
    const auto plane = [&](int channel)
                           HWY_ATTR { return hn::LoadU(tag, as<T>(from + channel * columns.from) + pixel); };
    if constexpr (Channels == 2) hn::StoreInterleaved2(plane(0), plane(1), tag, as<T>(to) + 2 * pixel);
    if constexpr (Channels == 3) hn::StoreInterleaved3(plane(0), plane(1), plane(2), tag, as<T>(to) + 3 * pixel);
  }
}

template <typename T, int Channels>
void deinterleave(CopyAxis rows, CopyAxis columns, int64_t, const std::byte* from, std::byte* to) {
  const hn::ScalableTag<T> tag;
  constexpr int64_t lanes = kVectorBytes / sizeof(T);
  for (int64_t i = 0; i < columns.extent; i += lanes) {
    const int64_t pixel = std::min(i, columns.extent - lanes);
    hn::Vec<decltype(tag)> planes[3];
    if constexpr (Channels == 2) hn::LoadInterleaved2(tag, as<T>(from) + 2 * pixel, planes[0], planes[1]);
    if constexpr (Channels == 3) hn::LoadInterleaved3(tag, as<T>(from) + 3 * pixel, planes[0], planes[1], planes[2]);
    JUMAR_UNROLL
    for (int channel = 0; channel < Channels; ++channel) {
      hn::StoreU(planes[channel], tag, as<T>(to + channel * rows.to) + pixel);
    }
  }
}

PlaneCopy choose_transposition(const CopyAxis& rows, const CopyAxis& columns, int64_t unit) {
  const bool to_pixels = rows.to == columns.extent * unit && rows.extent * unit >= kVectorBytes;
  const bool from_pixels = columns.from == rows.extent * unit && columns.extent * unit >= kVectorBytes;
  if (unit == 1 && to_pixels && columns.extent == 3) return interleave<uint8_t, 3>;
  if (unit == 1 && from_pixels && rows.extent == 3) return deinterleave<uint8_t, 3>;
  if (unit != 4) return nullptr;
  if (to_pixels && columns.extent == 2) return interleave<uint32_t, 2>;
  if (to_pixels && columns.extent == 3) return interleave<uint32_t, 3>;
  if (from_pixels && rows.extent == 2) return deinterleave<uint32_t, 2>;
  if (from_pixels && rows.extent == 3) return deinterleave<uint32_t, 3>;
  if (rows.extent < 4 || columns.extent < 4) return nullptr;
  return columns.extent >= kLanes ? transpose<kLanes> : transpose<4>;
}

PlaneCopy choose(const CopyBox& box) {
  const auto& [planes, rows, columns, unit] = box;
  if (columns.to == unit && columns.from == 0 && columns.extent * unit >= kVectorBytes) {
    if (unit == 1) return fill_rows<uint8_t>;
    if (unit == 2) return fill_rows<uint16_t>;
    if (unit == 4) return fill_rows<uint32_t>;
    if (unit == 8) return fill_rows<uint64_t>;
  }
  PlaneCopy chosen = columns.to == unit && rows.from == unit ? choose_transposition(rows, columns, unit) : nullptr;
  if (chosen == nullptr) with_mover(unit, [&]<typename Mover>(Mover) HWY_ATTR { chosen = copy_runs<Mover>; });
  return chosen;
}

void copy(const CopyBox& box, const std::byte* from, std::byte* to) {
  const PlaneCopy copy_plane = choose(box);
  for (int64_t plane = 0; plane < box.planes.extent; ++plane) {
    copy_plane(box.rows, box.columns, box.unit, from + plane * box.planes.from, to + plane * box.planes.to);
  }
}

void gather(const CopyAxis& runs, int64_t unit, const int64_t* indices, const std::byte* from, std::byte* to) {
  with_mover(unit, [=]<typename Mover>(Mover) HWY_ATTR {
    for (int64_t i = 0; i < runs.extent; ++i) Mover::move(from + indices[i] * runs.from, to + i * runs.to, unit);
  });
}

constexpr CopyKernels kCopyKernels{.copy = copy, .gather = gather};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(CopyKernels, kCopyKernels)
