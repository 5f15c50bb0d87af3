#include <algorithm>

#include "kernels/picture/jpeg_scan.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::FixedTag<float, 4> kQuadTag;
using Quad = hn::Vec<decltype(kQuadTag)>;
using Symbol = HuffmanTable::Symbol;
constexpr int kBlockEnd = 64;

// Refills without a branch. The next look-up reads `ahead_`, which does not wait for the refill: a look-up, a shift
// and the next index are the whole chain of dependencies.
class BitReader {
 public:
  HWY_INLINE explicit BitReader(const uint8_t* data) : next_(data) {
    refill();
    ahead_ = bits_;
  }

  // At most 16 bits.
  HWY_INLINE uint64_t peek(int count) const { return ahead_ >> (64 - count); }

  // At most 32 bits.
  HWY_INLINE void skip(unsigned count) {
    ahead_ = bits_ <<= count;
    available_ -= count;
    refill();
  }

  HWY_INLINE int32_t take_value(const Symbol& symbol) {
    const auto value = static_cast<int32_t>((bits_ << symbol.code_bits) >> 1 >> (63 - symbol.value_bits));
    skip(symbol.bits);
    // A leading 0 means negative.
    const int32_t all_ones = (1 << symbol.value_bits) - 1;
    return value - (all_ones & ((2 * value - all_ones) >> 31));
  }

  HWY_INLINE const uint8_t* end_of_used_bytes() const { return next_ - available_ / 8; }

 private:
  HWY_INLINE void refill() {
    uint64_t word;
    std::memcpy(&word, next_, sizeof word);
    bits_ |= __builtin_bswap64(word) >> available_;
    next_ += (63 - available_) / 8;
    available_ |= 56;
  }

  const uint8_t* next_;
  uint64_t bits_ = 0;
  uint64_t ahead_ = 0;
  uint64_t available_ = 0;
};

HWY_NOINLINE const Symbol& long_code(const HuffmanTable& table, int32_t bits) {
  static constexpr Symbol kInvalid;
  for (int length = HuffmanTable::kSymbolBits + 1; length <= HuffmanTable::kLongestCode; ++length) {
    const int32_t code = bits >> (HuffmanTable::kLongestCode - length);
    if (code < table.limits[length]) return table.symbols[code + table.offsets[length]];
  }
  return kInvalid;
}

HWY_INLINE const Symbol& next_symbol(const HuffmanTable& table, const BitReader& reader) {
  const Symbol& symbol = table.short_codes[reader.peek(HuffmanTable::kSymbolBits)];
  if (HWY_LIKELY(symbol.code_bits != 0)) return symbol;
  return long_code(table, static_cast<int32_t>(reader.peek(HuffmanTable::kLongestCode)));
}

// A block ends with its last coefficient, or with the symbol for that before it.
HWY_INLINE bool ends_block(int place) {
  return place == kBlockEnd || (place > HuffmanTable::kEndOfBlock && place < HuffmanTable::kEndOfBlock + kBlockEnd);
}

HWY_INLINE bool skip_rest_of_block(const HuffmanTable& table, int place, BitReader& reader) {
  while (place < kBlockEnd) {
    const HuffmanTable::Skip* skip = &table.skips[reader.peek(HuffmanTable::kSkipBits)];
    while (place + skip->advance < kBlockEnd) {
      place += skip->advance;
      reader.skip(skip->bits);
      skip = &table.skips[reader.peek(HuffmanTable::kSkipBits)];
    }
    if (HWY_LIKELY(skip->advance != HuffmanTable::kUndecided && ends_block(place + skip->advance))) {
      reader.skip(skip->bits);
      return true;
    }
    // A long code, or symbols that run on into the next block.
    const Symbol& symbol = next_symbol(table, reader);
    if (symbol.code_bits == 0) return false;
    place += symbol.advance;
    reader.skip(symbol.bits);
  }
  return ends_block(place);
}

template <int kQuads>
HWY_INLINE void store_block(const ScanComponent& component, const Quad (&pixels)[kQuads], uint8_t* to) {
  uint8_t bytes[4 * kQuads];
  const hn::Rebind<uint8_t, decltype(kQuadTag)> byte_tag;
  JUMAR_UNROLL
  for (int quad = 0; quad < kQuads; ++quad) {
    const Quad limited = hn::Min(pixels[quad], hn::Set(kQuadTag, 255));
    hn::StoreU(hn::DemoteTo(byte_tag, hn::NearestInt(limited)), byte_tag, bytes + 4 * quad);
  }
  const int64_t stride = component.stride;
  const int64_t height = component.height;
  if (kQuads == 4 || component.width == 4) {
    for (int64_t y = 0; y < kQuads && y < height; ++y) std::memcpy(to + y * stride, bytes + 4 * y, 4);
  } else if (component.width == 2) {
    for (int64_t y = 0; y < 2 * kQuads && y < height; ++y) std::memcpy(to + y * stride, bytes + 2 * y, 2);
  } else {
    for (int64_t y = 0; y < 4 && y < height; ++y) to[y * stride] = bytes[y];
  }
}

template <int kQuads>
HWY_INLINE bool decode_block(const ScanComponent& component, int64_t& dc, BitReader& reader, uint8_t* to) {
  Quad pixels[kQuads];
  JUMAR_UNROLL
  for (Quad& quad : pixels) quad = hn::Set(kQuadTag, 128);
  const auto add = [&](int coefficient, float value) HWY_ATTR {
    JUMAR_UNROLL
    for (int quad = 0; quad < kQuads; ++quad) {
      const Quad pattern = hn::Load(kQuadTag, component.patterns[coefficient] + 4 * quad);
      pixels[quad] = hn::MulAdd(pattern, hn::Set(kQuadTag, value), pixels[quad]);
    }
  };

  const Symbol& difference = next_symbol(*component.dc, reader);
  if (difference.code_bits == 0) return false;
  dc += reader.take_value(difference);
  add(0, static_cast<float>(dc));

  const HuffmanTable& table = *component.ac;
  const int coefficients = component.coefficients;
  int place = 1;
  while (place < coefficients) {
    const Symbol& symbol = next_symbol(table, reader);
    if (symbol.code_bits == 0) return false;
    place += symbol.advance;
    add(std::min(place - 1, coefficients), static_cast<float>(reader.take_value(symbol)));
  }
  if (!skip_rest_of_block(table, place, reader)) return false;
  store_block(component, pixels, to);
  return true;
}

template <int kQuads>
HWY_NOINLINE bool decode_blocks(const ScanComponent& component, int64_t& dc, BitReader& shared_reader, uint8_t* to) {
  BitReader reader = shared_reader;  // in registers
  for (int row = 0; row < component.blocks_down; ++row, to += component.height * component.stride) {
    for (int column = 0; column < component.blocks_across; ++column) {
      if (!decode_block<kQuads>(component, dc, reader, to + column * component.width)) return false;
    }
  }
  shared_reader = reader;
  return true;
}

bool decode(const ScanComponent* components, int count, const ScanInterval& interval) {
  BitReader reader(interval.data);
  const uint8_t* end = interval.data + interval.size;
  int64_t dc[3] = {};
  int64_t column = interval.first_unit % interval.units_across;
  int64_t row = interval.first_unit / interval.units_across;
  for (int64_t unit = 0; unit < interval.units; ++unit) {
    for (int index = 0; index < count; ++index) {
      const ScanComponent& component = components[index];
      uint8_t* to = component.plane + row * component.blocks_down * component.height * component.stride +
                    column * component.blocks_across * component.width;
      const int pixels = component.width * component.height;
      const auto blocks = pixels <= 4 ? decode_blocks<1> : pixels <= 8 ? decode_blocks<2> : decode_blocks<4>;
      if (!blocks(component, dc[index], reader, to)) return false;
    }
    if (reader.end_of_used_bytes() > end) return false;
    if (++column == interval.units_across) {
      column = 0;
      ++row;
    }
  }
  return reader.end_of_used_bytes() == end;
}

constexpr JpegScanKernels kJpegScanKernels{decode};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(JpegScanKernels, kJpegScanKernels)
