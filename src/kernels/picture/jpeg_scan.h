// Decodes the scan of a baseline JPEG at a fraction of its size.
//
// libjpeg spends nearly all of a reduced decoding on Huffman codes, one at a time, though most are of frequencies that
// the small picture cannot show. This evaluates only the low ones, and steps over the others several to a look-up.
#pragma once

#include <array>
#include <cstdint>

namespace jumar::kernels {

struct HuffmanTable {
  static constexpr int kSymbolBits = 10;
  static constexpr int kSkipBits = 12;  // two such tables take half of a first-level cache
  static constexpr int kLongestCode = 16;

  // What a symbol adds to the place in a block, if it is not its run of zeros and one more.
  static constexpr int kEndOfBlock = 128;
  static constexpr int kUndecided = 127;

  // Each field is a byte, so that taking it costs no shift.
  struct Symbol {
    uint8_t bits = 0;  // of its code and its value
    uint8_t value_bits = 0;
    uint8_t advance = kUndecided;
    uint8_t code_bits = 0;  // 0 if the code is longer than the index, or no code at all
  };
  // All the symbols whose codes end within the index.
  struct Skip {
    uint8_t bits = 0;
    uint8_t advance = kUndecided;
  };

  // Both are indexed by the next bits of the stream.
  std::array<Symbol, 1 << kSymbolBits> short_codes;
  std::array<Skip, 1 << kSkipBits> skips;
  // For each length: the first code that is longer, and what turns a code into its index in `symbols`.
  std::array<int32_t, kLongestCode + 1> limits;
  std::array<int32_t, kLongestCode + 1> offsets;
  std::array<Symbol, 256> symbols;
};

struct ScanComponent {
  static constexpr int kMostPixels = 16;
  static constexpr int kMostCoefficients = 25;  // in zigzag order, up to the last of the 4x4 lowest

  const HuffmanTable* dc;
  const HuffmanTable* ac;
  int blocks_across;  // in a coding unit
  int blocks_down;
  int width;  // of what a block becomes: 1, 2 or 4 pixels each way
  int height;
  int coefficients;  // how many matter
  // What a unit of each adds to the block's pixels. The row after those that matter is zero.
  alignas(16) float patterns[kMostCoefficients + 1][kMostPixels];
  uint8_t* plane;  // with room for whole coding units
  int64_t stride;
};

// Coding units between two restart markers, with the stuffed zeros taken out.
struct ScanInterval {
  // Enough for one more coding unit of the longest codes.
  static constexpr int64_t kPadding = 4096;

  const uint8_t* data;  // readable for kPadding bytes beyond its size
  int64_t size;
  int64_t first_unit;
  int64_t units;
  int64_t units_across;
};

struct JpegScanKernels {
  // False unless the bytes are exactly that many valid units. There are at most 3 components and 10 blocks to a unit.
  bool (*decode)(const ScanComponent* components, int count, const ScanInterval& interval);
};

}  // namespace jumar::kernels
