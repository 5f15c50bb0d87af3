#include "media/reduced_jpeg.h"

#include <cstdio>  // jpeglib.h needs FILE
// clang-format off
#include <jpeglib.h>
// clang-format on

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <numbers>
#include <vector>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "kernels/dispatch.h"
#include "kernels/picture/jpeg_scan.h"

namespace jumar::media {
namespace {

using kernels::HuffmanTable;
using kernels::ScanComponent;
using kernels::ScanInterval;

// The place in a block of each of the first coefficients in the stream.
constexpr int kZigzag[ScanComponent::kMostCoefficients] = {0,  1, 8, 16, 9,  2,  3,  10, 17, 24, 32, 25, 18,
                                                           11, 4, 5, 12, 19, 26, 33, 40, 48, 41, 34, 27};

HuffmanTable::Symbol symbol_for(int number, int code_bits, bool is_ac) {
  constexpr int kLongestRun = 15;
  const int run = number >> 4;
  const int value_bits = number & 15;
  if (!is_ac && run != 0) return {};
  const bool ends = value_bits == 0 && run != kLongestRun;
  return {.bits = static_cast<uint8_t>(code_bits + value_bits),
          .value_bits = static_cast<uint8_t>(value_bits),
          .advance = static_cast<uint8_t>(ends ? HuffmanTable::kEndOfBlock : run + 1),
          .code_bits = static_cast<uint8_t>(code_bits)};
}

// `first` has the symbol that each index starts with. An index's other symbols are those of its remaining bits.
void fill_skips(const std::vector<HuffmanTable::Symbol>& first, HuffmanTable& table) {
  for (size_t index = 0; index < table.skips.size(); ++index) {
    int bits = 0;
    int advance = 0;
    while (bits < HuffmanTable::kSkipBits && advance < DCTSIZE2 / 2) {
      const HuffmanTable::Symbol& symbol = first[(index << bits) % first.size()];
      if (symbol.code_bits == 0 || bits + symbol.code_bits > HuffmanTable::kSkipBits) break;
      bits += symbol.bits;
      advance += symbol.advance;
    }
    if (bits != 0) table.skips[index] = {static_cast<uint8_t>(bits), static_cast<uint8_t>(advance)};
  }
}

// False if the lengths are not those of a prefix code.
bool fill_table(const JHUFF_TBL& source, bool is_ac, HuffmanTable& table) {
  std::vector<HuffmanTable::Symbol> first(is_ac ? table.skips.size() : 0);
  int32_t code = 0;
  int32_t index = 0;
  for (int length = 1; length <= HuffmanTable::kLongestCode; ++length, code *= 2) {
    table.offsets[length] = index - code;
    table.limits[length] = code + source.bits[length];
    if (table.limits[length] >= 1 << length || index + source.bits[length] > std::ssize(table.symbols)) return false;
    for (; code < table.limits[length]; ++code, ++index) {
      const HuffmanTable::Symbol symbol = table.symbols[index] = symbol_for(source.huffval[index], length, is_ac);
      if (symbol.code_bits == 0) return false;
      const auto spread = [&](HuffmanTable::Symbol* entries, int spare_bits) {
        if (spare_bits >= 0) std::fill_n(entries + (code << spare_bits), 1 << spare_bits, symbol);
      };
      spread(table.short_codes.data(), HuffmanTable::kSymbolBits - length);
      if (is_ac) spread(first.data(), HuffmanTable::kSkipBits - length);
    }
  }
  if (is_ac) fill_skips(first, table);
  return true;
}

// The mean of a frequency's wave over one of the `pixels` equal parts of a block's side.
double mean_wave(int frequency, int pixel, int pixels) {
  const int samples = DCTSIZE / pixels;
  double sum = 0;
  for (int x = pixel * samples; x < (pixel + 1) * samples; ++x) {
    sum += std::cos((2 * x + 1) * frequency * std::numbers::pi / (2 * DCTSIZE));
  }
  return sum / samples / (frequency == 0 ? 2 * std::numbers::sqrt2 : 2);
}

// Frequencies that the pixels cannot show would only alias, and are left out.
void fill_patterns(const JQUANT_TBL& steps, ScanComponent& component) {
  for (int index = 0; index < ScanComponent::kMostCoefficients; ++index) {
    const int across = kZigzag[index] % DCTSIZE;
    const int down = kZigzag[index] / DCTSIZE;
    if (across >= component.width || down >= component.height) continue;
    component.coefficients = index + 1;
    for (int pixel = 0; pixel < component.width * component.height; ++pixel) {
      component.patterns[index][pixel] = static_cast<float>(
          steps.quantval[kZigzag[index]] * mean_wave(across, pixel % component.width, component.width) *
          mean_wave(down, pixel / component.width, component.height));
    }
  }
}

// Copies bytes up to the next marker without the zero that follows each 0xff, and takes the marker too. Returns its
// code, or 0 if there is none.
int unstuff(std::span<const uint8_t>& rest, uint8_t*& to) {
  while (const void* found = std::memchr(rest.data(), 0xff, rest.size())) {
    const size_t count = static_cast<const uint8_t*>(found) - rest.data();
    if (count + 2 > rest.size()) break;
    const int code = rest[count + 1];
    to = std::copy_n(rest.data(), code == 0 ? count + 1 : count, to);
    rest = rest.subspan(count + 2);
    if (code != 0) return code;
  }
  return 0;
}

bool decode_intervals(const jpeg_decompress_struct& state, std::span<const ScanComponent> components, Size units) {
  const auto& kernels = kernels::kernels_for<kernels::JpegScanKernels>(default_isa());
  std::span<const uint8_t> rest(state.src->next_input_byte, state.src->bytes_in_buffer);
  const std::shared_ptr<std::byte> memory = allocate(rest.size() + ScanInterval::kPadding);
  auto* data = reinterpret_cast<uint8_t*>(memory.get());
  const uint8_t* initialised = data;

  const int64_t total = units.width * units.height;
  const int64_t length = state.restart_interval != 0 ? state.restart_interval : total;
  for (int64_t first = 0; first < total; first += length) {
    uint8_t* end = data;
    const int64_t expected = first + length >= total ? JPEG_EOI : JPEG_RST0 + first / length % 8;
    if (unstuff(rest, end) != expected) return false;
    if (end + ScanInterval::kPadding > initialised) initialised = std::fill_n(end, ScanInterval::kPadding, 0);
    const ScanInterval interval{data, end - data, first, std::min(length, total - first), units.width};
    if (!kernels.decode(components.data(), static_cast<int>(components.size()), interval)) return false;
  }
  return true;
}

bool is_one_plain_scan(const jpeg_decompress_struct& state) {
  if (state.progressive_mode != FALSE || state.arith_code != FALSE || state.data_precision != 8 ||
      state.comps_in_scan != state.num_components || state.Ss != 0 || state.Se != DCTSIZE2 - 1) {
    return false;
  }
  for (int index = 0; index < state.num_components; ++index) {
    const jpeg_component_info& component = state.comp_info[index];
    if (state.cur_comp_info[index] != &component || component.quant_tbl_no >= NUM_QUANT_TBLS ||
        component.dc_tbl_no >= NUM_HUFF_TBLS || component.ac_tbl_no >= NUM_HUFF_TBLS ||
        state.quant_tbl_ptrs[component.quant_tbl_no] == nullptr ||
        (index > 0 && component.h_samp_factor * component.v_samp_factor != 1)) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::optional<FrameBuffer> decode_reduced_scan(const jpeg_decompress_struct& state, PixelFormat stored, int reduction) {
  if (default_isa() == Isa::scalar || !is_one_plain_scan(state)) return std::nullopt;
  // Like libjpeg, this reduces shared chroma less, so that every pixel has its own. At a half, a block would keep all
  // its coefficients, and there chroma stays shared.
  const int side = DCTSIZE / reduction;
  const Component& chroma = info(stored).components[1];
  const bool unshares = reduction > 2 && stored != PixelFormat::grey;
  const Size units{divide_up(state.image_width, DCTSIZE << chroma.shift_x),
                   divide_up(state.image_height, DCTSIZE << chroma.shift_y)};
  FrameBuffer result(unshares ? PixelFormat::i444 : stored,
                     {units.width * side << chroma.shift_x, units.height * side << chroma.shift_y});

  std::map<const JHUFF_TBL*, HuffmanTable> tables;
  const auto table_for = [&](const JHUFF_TBL* source, bool is_ac) -> const HuffmanTable* {
    if (source == nullptr) return nullptr;
    const auto [entry, is_new] = tables.try_emplace(source);
    return !is_new || fill_table(*source, is_ac, entry->second) ? &entry->second : nullptr;
  };
  std::vector<ScanComponent> components(state.num_components);
  for (int index = 0; index < state.num_components; ++index) {
    const jpeg_component_info& source = state.comp_info[index];
    const bool is_luma = index == 0;
    ScanComponent& component = components[index];
    component = {.dc = table_for(state.dc_huff_tbl_ptrs[source.dc_tbl_no], false),
                 .ac = table_for(state.ac_huff_tbl_ptrs[source.ac_tbl_no], true),
                 .blocks_across = is_luma ? 1 << chroma.shift_x : 1,
                 .blocks_down = is_luma ? 1 << chroma.shift_y : 1,
                 .width = !is_luma && unshares ? side << chroma.shift_x : side,
                 .height = !is_luma && unshares ? side << chroma.shift_y : side,
                 .plane = result.frame().planes[index].data,
                 .stride = result.frame().planes[index].stride};
    if (component.dc == nullptr || component.ac == nullptr) return std::nullopt;
    fill_patterns(*state.quant_tbl_ptrs[source.quant_tbl_no], component);
  }
  if (!decode_intervals(state, components, units)) return std::nullopt;
  return result;
}

}  // namespace jumar::media
