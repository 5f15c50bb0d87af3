#include <algorithm>
#include <utility>

#include "kernels/loops.h"
#include "kernels/matrix/matrix.h"
#if HWY_TARGET == HWY_AVX3
#include "kernels/matrix/tiles.h"
#endif
#include <bit>

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3
constexpr int64_t kLineBytes = sizeof(BrainLine);
// The fewest rows that are finished at once.
constexpr int64_t kFewestFinished = 4;

// The extensions are in assembly, so that the compiler can use them nowhere else.
HWY_INLINE __m512i narrow_two(__m512 first, __m512 second) {
  __m512i line;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(line) : "v"(first), "v"(second));
  return line;
}

HWY_INLINE __m512 upper_halves(__m512i words) {
  return _mm512_castsi512_ps(_mm512_and_si512(words, _mm512_set1_epi32(-0x10000)));
}

// It may lose a NaN, which the low half then has.
HWY_INLINE __m512 high_half(__m512 x) {
  return upper_halves(_mm512_add_epi32(_mm512_castps_si512(x), _mm512_set1_epi32(0x8000)));
}

template <bool Splits>
HWY_INLINE void convert_line(__m512 first, __m512 second, BrainLine* target, int64_t low_halves) {
  if (!Splits) return _mm512_store_si512(target, narrow_two(first, second));
  const __m512 high[] = {high_half(first), high_half(second)};
  _mm512_store_si512(target, narrow_two(high[0], high[1]));
  _mm512_store_si512(target + low_halves, narrow_two(first - high[0], second - high[1]));
}

// The lanes of a line that lie in [begin, end).
HWY_INLINE uint32_t lanes_within(int64_t begin, int64_t end) {
  const auto below = [](int64_t count) { return (uint64_t{1} << std::clamp<int64_t>(count, 0, kLineDepth)) - 1; };
  return static_cast<uint32_t>(below(end) & ~below(begin));
}

template <bool Splits>
void convert_pixels(const LineConversion job) {
  const int64_t whole = job.begin == 0 ? job.end / kLineDepth : 0;
  for (int64_t pixel = 0; whole > 0 && pixel < job.pixels; ++pixel) {
    const float* x = job.source + pixel * job.pitch;
    BrainLine* target = job.target + pixel;
    for (int64_t line = 0; line < whole; ++line, x += kLineDepth, target += job.plane) {
      convert_line<Splits>(_mm512_loadu_ps(x), _mm512_loadu_ps(x + kLanes), target, job.low_halves);
    }
  }
  for (int64_t line = whole; line < job.lines; ++line) {
    const uint32_t mask = lanes_within(job.begin - line * kLineDepth, job.end - line * kLineDepth);
    BrainLine* target = job.target + line * job.plane;
    for (int64_t pixel = 0; pixel < job.pixels; ++pixel) {
      // A load with an empty mask is slow if its page is not there.
      const auto half = [&](uint32_t lanes, int64_t offset) HWY_ATTR {
        if (lanes == 0) return _mm512_setzero_ps();
        return _mm512_maskz_loadu_ps(lanes, job.source + pixel * job.pitch + line * kLineDepth + offset);
      };
      convert_line<Splits>(half(mask & 0xFFFF, 0), half(mask >> kLanes, kLanes), target + pixel, job.low_halves);
    }
  }
}

void convert(const LineConversion& job) {
  job.low_halves != 0 ? convert_pixels<true>(job) : convert_pixels<false>(job);
}

WeightRange measure(const float* matrix, int64_t rows, int64_t columns, bool by_column, float* largest) {
  __m512i least = _mm512_set1_epi32(0x7F7FFFFF);  // less one, so that zero is the largest
  __m512i any = _mm512_setzero_si512();
  int64_t nonzero = 0;
  for (int64_t row = 0; row < rows; ++row) {
    __m512i most = _mm512_setzero_si512();
    for (int64_t column = 0; column < columns; column += kLanes) {
      const auto mask = static_cast<__mmask16>(lanes_within(0, columns - column));
      const __m512i bits =
          _mm512_castps_si512(_mm512_abs_ps(_mm512_maskz_loadu_ps(mask, matrix + row * columns + column)));
      least = _mm512_min_epu32(least, _mm512_sub_epi32(bits, _mm512_set1_epi32(1)));
      any |= bits;
      nonzero += std::popcount(_mm512_test_epi32_mask(bits, bits));
      most = _mm512_max_epu32(bits, by_column ? _mm512_maskz_loadu_epi32(mask, largest + column) : most);
      if (by_column) _mm512_mask_storeu_epi32(largest + column, mask, most);
    }
    if (!by_column) largest[row] = std::bit_cast<float>(_mm512_reduce_max_epu32(most));
  }
  return {std::bit_cast<float>(_mm512_reduce_min_epu32(least) + 1), (_mm512_reduce_or_epi32(any) & 0xFFFF) != 0,
          nonzero};
}

void pack_tile(const float* weights, BrainLine* high, BrainLine* low) {
  const __m512i order =
      _mm512_add_epi32(_mm512_mullo_epi32(_mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15),
                                          _mm512_set1_epi32(0x10001)),
                       _mm512_set1_epi32(0x100000));
  for (int64_t line = 0; line < kTileSide; ++line, weights += 2 * kLanes) {
    BrainLine halves[2];
    if (low != nullptr) {
      convert_line<true>(_mm512_loadu_ps(weights), _mm512_loadu_ps(weights + kLanes), halves, 1);
      _mm512_store_si512(low + line, _mm512_permutexvar_epi16(order, _mm512_load_si512(halves + 1)));
    } else {
      convert_line<false>(_mm512_loadu_ps(weights), _mm512_loadu_ps(weights + kLanes), halves, 0);
    }
    _mm512_store_si512(high + line, _mm512_permutexvar_epi16(order, _mm512_load_si512(halves)));
  }
}

void add_plainly(const float* x, int64_t first, int64_t count, const BrainLine* steps, Split split, float* sums) {
  Floats totals[] = {load(sums), load(sums + kLanes)};
  for (int64_t k = first; k < first + count; ++k) {
    const BrainLine* pairs = steps + k / kLineDepth * step_lines(split) + k % kLineDepth / 2;
    const auto weights = [&](int64_t tile) HWY_ATTR {
      const __m512i words = _mm512_load_si512(pairs + tile * kTileSide);
      return Floats{upper_halves(k % 2 == 0 ? _mm512_slli_epi32(words, 16) : words)};
    };
    JUMAR_UNROLL
    for (int tile = 0; tile < 2; ++tile) {
      accumulate(totals[tile], splat(x[k - first]),
                 split == Split::both ? weights(tile) + weights(2 + tile) : weights(tile));
    }
  }
  store(totals[0], sums);
  store(totals[1], sums + kLanes);
}

// The sums of up to 32 rows of a panel, on their way to `c`.
struct Spilled {
  alignas(64) float sums[kMatrixPanel][kMatrixPanel];
  int64_t first_row = 0;
  int64_t panel = 0;
  int64_t done = 0;
  int64_t rows = 0;
};

// Whether a magnitude is below the floor, or near or beyond the largest float. Read as unsigned, both exceed the floor
// by much.
HWY_INLINE bool is_doubtful(const __m512 (&sums)[2], const __m512i (&floors)[2], __m512i limit) {
  const auto excess = [&](int v)
                          HWY_ATTR { return _mm512_sub_epi32(_mm512_castps_si512(_mm512_abs_ps(sums[v])), floors[v]); };
  return _mm512_cmpge_epu32_mask(_mm512_max_epu32(excess(0), excess(1)), limit) != 0;
}

// Takes the next `count` rows.
HWY_NOINLINE void finish_rows(const MatrixProduct& p, Spilled& spilled, int64_t count) {
  const int64_t begin = spilled.done;
  const int64_t end = spilled.done = std::min(begin + count, spilled.rows);
  const int64_t column = spilled.panel * kMatrixPanel;
  const uint32_t lanes = lanes_within(0, p.columns - column);
  const __mmask16 masks[] = {static_cast<__mmask16>(lanes), static_cast<__mmask16>(lanes >> kLanes)};
  const int64_t second = masks[1] != 0 ? kLanes : 0;
  __m512 bias[2] = {};
  if (p.bias != nullptr) {
    bias[0] = _mm512_maskz_loadu_ps(masks[0], p.bias + column);
    bias[1] = _mm512_maskz_loadu_ps(masks[1], p.bias + column + second);
  }
  const __m512i floors[] = {_mm512_loadu_si512(p.floors + column), _mm512_loadu_si512(p.floors + column + kLanes)};
  const __m512i limit = _mm512_set1_epi32(std::bit_cast<int32_t>(kInfinity) - std::bit_cast<int32_t>(p.highest_floor));
  const Floats low = splat(p.clamp.alpha);
  const Floats high = splat(p.clamp.beta);
  // Copies, which the stores cannot change.
  const int32_t* c_rows = p.c_rows + spilled.first_row;
  float* const c = p.c + column;
  const int64_t pitch = p.c_pitch;
  const float* const addend = p.addend;
  const int64_t addend_pitch = p.addend_pitch;
  const bool activates = p.activation_kernels != nullptr;
  const auto write = [&](int64_t row, __m512 first, __m512 other) HWY_ATTR {
    _mm512_mask_storeu_ps(c + row * pitch, masks[0], first);
    if (second != 0) _mm512_mask_storeu_ps(c + row * pitch + kLanes, masks[1], other);
  };
  for (int64_t r = begin; r < end; ++r) {
    const int64_t row = c_rows[r];
    if (row < 0) continue;
    float* const own = spilled.sums[r];
    __m512 sums[2];
    const auto total = [&]() HWY_ATTR {
      JUMAR_UNROLL
      for (int v = 0; v < 2; ++v) {
        sums[v] = _mm512_maskz_add_ps(masks[v], _mm512_load_ps(own + v * kLanes), bias[v]);
        if (addend != nullptr)
          sums[v] += _mm512_maskz_loadu_ps(masks[v], addend + row * addend_pitch + column + v * second);
      }
    };
    total();
    if (HWY_UNLIKELY(is_doubtful(sums, floors, limit))) {
      p.recompute(spilled.first_row + r, spilled.panel, own);
      total();
    }
    if (activates) {
      _mm512_store_ps(own, sums[0]);
      _mm512_store_ps(own + kLanes, sums[1]);
    } else {
      write(row, clamp(Floats{sums[0]}, low, high).raw, clamp(Floats{sums[1]}, low, high).raw);
    }
  }
  if (!activates || begin == end) return;
  const bool has_slopes = p.activation.slopes != nullptr;
  const int64_t columns = has_slopes ? std::min(kMatrixPanel, p.columns - column) : kLanes + second;
  p.activation_kernels->apply(p.activation, {spilled.sums[begin], end - begin, columns, kMatrixPanel},
                              p.first_column + column);
  for (int64_t r = begin; r < end; ++r) {
    if (c_rows[r] >= 0) write(c_rows[r], _mm512_load_ps(spilled.sums[r]), _mm512_load_ps(spilled.sums[r] + kLanes));
  }
}

// What goes on beside the multiplications, a little in each step: the end of the tiles before, and the prefetching.
class Chores {
 public:
  Chores(const MatrixProduct& p, int64_t steps)
      : next_(static_cast<const char*>(p.prefetch)),
        end_(next_ + p.prefetch_bytes),
        lines_((p.prefetch_bytes / kLineBytes + steps - 1) / steps) {}

  HWY_INLINE void fetch() {
    if (next_ >= end_) return;
    for (int64_t line = 0; line < lines_; ++line, next_ += kLineBytes) __builtin_prefetch(next_, 0, 2);
  }

 private:
  const char* next_;
  const char* end_;
  int64_t lines_;
};

// The lines that the end of these rows will touch first.
HWY_INLINE void fetch_outputs(const MatrixProduct& p, int64_t panel, int64_t first_row, int64_t end_row) {
  const float* touched = (p.addend != nullptr ? p.addend : p.c) + panel * kMatrixPanel;
  const int64_t pitch = p.addend != nullptr ? p.addend_pitch : p.c_pitch;
  for (int64_t r = first_row; r < end_row; ++r) {
    if (p.c_rows[r] < 0) continue;
    __builtin_prefetch(touched + p.c_rows[r] * pitch);
    __builtin_prefetch(touched + p.c_rows[r] * pitch + kLanes);
  }
}

// Tiles 0 to 3 are sums, 4 and 5 rows of `a`, and 6 and 7 columns of `b`.
template <int Row, int Column>
HWY_INLINE void multiply_tile() {
  multiply_bfloat16_tiles<2 * Row + Column, 4 + Row, 6 + Column>();
}

template <int Row, int Column>
HWY_INLINE void spill_tile(Spilled& spilled) {
  store_tile<2 * Row + Column>(&spilled.sums[Row * kTileSide][Column * kTileSide], sizeof spilled.sums[0]);
  clear_tile<2 * Row + Column>();
}

template <int Rows, int Columns, bool LoadsA, bool LoadsB>
HWY_INLINE void multiply_square(const BrainLine* a, const BrainLine* b) {
  if (LoadsA) load_tile<4>(a);
  if (LoadsB) load_tile<6>(b);
  multiply_tile<0, 0>();
  if (LoadsB && Columns == 2) load_tile<7>(b + kTileSide);
  if (Columns == 2) multiply_tile<0, 1>();
  if (LoadsA && Rows == 2) load_tile<5>(a + kTileSide);
  if (Rows == 2) multiply_tile<1, 0>();
  if (Rows == 2 && Columns == 2) multiply_tile<1, 1>();
}

template <int Rows, int Columns>
HWY_NOINLINE void multiply_tiles(const MatrixProduct& p, int64_t first_row, int64_t panel, Spilled& spilled,
                                 Chores& chores) {
  const int64_t steps = p.step_count;
  const Split split = p.split;
  const int64_t low_halves = p.low_halves;
  const BrainLine* b = p.b + panel * steps * step_lines(split);
  const int64_t end_row = std::min(first_row + kMatrixPanel, p.rows);
  const int64_t chunks = std::min<int64_t>(steps, kMatrixPanel / kFewestFinished);
  const int64_t chunk = ((kMatrixPanel + chunks - 1) / chunks + 3) & -4;
  const int64_t period = steps / chunks;
  int64_t fetched = first_row;
  for (int64_t step = 0, due = 0; step < steps; ++step, b += step_lines(split)) {
    const BrainLine* a = p.a + p.steps[step] + first_row;
    if (split == Split::both) {
      multiply_square<Rows, Columns, true, true>(a, b + kMatrixPanel);
      multiply_square<Rows, Columns, false, true>(a, b);
    } else {
      multiply_square<Rows, Columns, true, true>(a, b);
    }
    if (split != Split::neither) multiply_square<Rows, Columns, true, false>(a + low_halves, b);
    chores.fetch();
    if (step != due) continue;
    due += period;
    if (spilled.done < spilled.rows) finish_rows(p, spilled, chunk);
    const int64_t from = std::exchange(fetched, std::min(fetched + chunk, end_row));
    fetch_outputs(p, panel, from, fetched);
  }
  spill_tile<0, 0>(spilled);
  if (Columns == 2) spill_tile<0, 1>(spilled);
  if (Rows == 2) spill_tile<1, 0>(spilled);
  if (Rows == 2 && Columns == 2) spill_tile<1, 1>(spilled);
  spilled.first_row = first_row;
  spilled.panel = panel;
  spilled.done = 0;
  spilled.rows = end_row - first_row;
}

void multiply_on_tiles(const MatrixProduct& p) {
  const TileSession session;
  const int64_t panels = (p.columns + kMatrixPanel - 1) / kMatrixPanel;
  Chores chores(p, panels * ((p.rows + kMatrixPanel - 1) / kMatrixPanel) * p.step_count);
  Spilled spilled;
  constexpr decltype(&multiply_tiles<1, 1>) kBySize[2][2] = {{multiply_tiles<1, 1>, multiply_tiles<1, 2>},
                                                             {multiply_tiles<2, 1>, multiply_tiles<2, 2>}};
  for (int64_t panel = 0; panel < panels; ++panel) {
    for (int64_t row = 0; row < p.rows; row += kMatrixPanel) {
      kBySize[p.rows - row > kTileSide ? 1 : 0][p.columns - panel * kMatrixPanel > kTileSide ? 1 : 0](p, row, panel,
                                                                                                      spilled, chores);
    }
  }
  finish_rows(p, spilled, kMatrixPanel);
}

// Sixteen sums hide the latency of two units.
constexpr int kDotRows = 8;

template <int Columns>
HWY_NOINLINE void multiply_dot_rows(const MatrixProduct& p, int64_t first_row, int64_t panel,
                                    float (*target)[kMatrixPanel], Chores& chores) {
  __m512 sums[kDotRows][Columns] = {};
  const BrainLine* b = p.b + panel * p.step_count * kMatrixPanel;
  for (int64_t step = 0; step < p.step_count; ++step, b += kMatrixPanel) {
    const auto* a = reinterpret_cast<const float*>(p.a + p.steps[step] + first_row);
    chores.fetch();
#pragma GCC unroll 2
    for (int64_t pair = 0; pair < kTileSide; ++pair) {
      __m512i weights[Columns];
      JUMAR_UNROLL
      for (int v = 0; v < Columns; ++v) weights[v] = _mm512_load_si512(b + v * kTileSide + pair);
      JUMAR_UNROLL
      for (int r = 0; r < kDotRows; ++r) {
        __m512 x;
        asm("vbroadcastss %1, %0" : "=v"(x) : "m"(a[r * kLanes + pair]));
        JUMAR_UNROLL
        for (int v = 0; v < Columns; ++v) {
          __m512 sum = sums[r][v];
          asm volatile("vdpbf16ps %2, %1, %0" : "+v"(sum) : "v"(x), "v"(weights[v]));
          sums[r][v] = sum;
        }
      }
    }
  }
  JUMAR_UNROLL
  for (int i = 0; i < kDotRows * Columns; ++i)
    _mm512_store_ps(&target[i / Columns][i % Columns * kLanes], sums[i / Columns][i % Columns]);
}

void multiply_by_dots(const MatrixProduct& p) {
  const int64_t panels = (p.columns + kMatrixPanel - 1) / kMatrixPanel;
  Chores chores(p, panels * ((p.rows + kDotRows - 1) / kDotRows) * p.step_count);
  Spilled spilled;
  for (spilled.panel = 0; spilled.panel < panels; ++spilled.panel) {
    const auto multiply =
        p.columns - spilled.panel * kMatrixPanel > kTileSide ? multiply_dot_rows<2> : multiply_dot_rows<1>;
    for (spilled.first_row = 0; spilled.first_row < p.rows; spilled.first_row += kMatrixPanel) {
      spilled.done = 0;
      spilled.rows = std::min(kMatrixPanel, p.rows - spilled.first_row);
      for (int64_t row = 0; row < spilled.rows; row += kDotRows) {
        const int64_t first = spilled.first_row + row;
        fetch_outputs(p, spilled.panel, first, std::min(first + kDotRows, p.rows));
        multiply(p, first, spilled.panel, spilled.sums + row, chores);
      }
      finish_rows(p, spilled, kMatrixPanel);
    }
  }
}

constexpr MatrixKernels kMatrix{convert, measure, pack_tile, multiply_on_tiles, multiply_by_dots, add_plainly};
#else
constexpr MatrixKernels kMatrix{};
#endif

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(MatrixKernels, kMatrix)
