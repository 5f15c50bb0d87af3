// The depth is cut into chunks of three vectors. Step t of a chunk pairs lane t of the first two, and takes lane t of
// the third plainly. A shorter last chunk is cut into three equal parts likewise.
#include <array>
#include <cmath>
#include <utility>

#include "kernels/gemm/paired.h"
#include "kernels/reduce/fold.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

// Beside the sums, the registers hold two rows of b, two broadcasts and the two factors of a pair. Of the tiles
// that fit in 32, 7 x 3 vectors measured 4% faster than 5 x 4: it reads less from L2.
constexpr int kPanelVectors = kRegisters == 32 ? 3 : 2;
constexpr int kTileRows = (kRegisters - 2 * kPanelVectors - 4) / kPanelVectors;
constexpr int64_t kChunk = kTermsPerStep * kLanes;
constexpr int64_t kLineBytes = 64;

// On Zen 4 the floating-point broadcast holds up the adders and costs most of the gain. The integer one does not.
HWY_INLINE Floats broadcast(const float& value) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  decltype(Floats::raw) raw;
  asm("vpbroadcastd %1, %0" : "=v"(raw) : "m"(value));
  return Floats{raw};
#else
  return splat(value);
#endif
}

template <int Rows, int Vectors>
HWY_INLINE void finish(const PairedPanelProduct& p, Floats (&sums)[Rows][Vectors], int64_t first_row) {
  const int64_t last_count = p.columns - (Vectors - 1) * kLanes;
  const auto read = [&](const float* row, int v) HWY_ATTR {
    return v == Vectors - 1 ? load_first(row + v * kLanes, last_count) : load(row + v * kLanes);
  };
  JUMAR_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    const Floats scale = load(p.b_lines + v * kLanes);
    const Floats bias = p.bias != nullptr ? read(p.bias, v) : splat(0);
    JUMAR_UNROLL
    for (int r = 0; r < Rows; ++r) {
      sums[r][v] = hn::MulAdd(sums[r][v] * scale, splat(p.a_lines[first_row + r].scale), bias);
    }
  }
  if (p.addend != nullptr) {
    JUMAR_UNROLL
    for (int i = 0; i < Rows * Vectors; ++i) {
      sums[i / Vectors][i % Vectors] += read(p.addend + (first_row + i / Vectors) * p.addend_pitch, i % Vectors);
    }
  }
  const Floats low = splat(p.low);
  const Floats high = splat(p.high);
  const int64_t pitch = p.c_pitch;
  float* c = p.c + first_row * pitch;
  JUMAR_UNROLL
  for (int r = 0; r < Rows; ++r, c += pitch) {
    JUMAR_UNROLL
    for (int v = 0; v < Vectors - 1; ++v) store(clamp(sums[r][v], low, high), c + v * kLanes);
    store_first(clamp(sums[r][Vectors - 1], low, high), c + (Vectors - 1) * kLanes, last_count);
  }
}

struct Prefetch {
  uintptr_t address;
  int64_t stride;  // for each step
};

template <int Rows, int Vectors>
HWY_NOINLINE void multiply_tiles(const PairedPanelProduct& p, Prefetch& next, int64_t first_row, int64_t end_row) {
  constexpr int64_t kWidth = Vectors * kLanes;
  uintptr_t prefetch = next.address;
  const int64_t prefetch_stride = next.stride;
  const int64_t steps = p.steps;
  for (int64_t row = first_row; row < end_row; row += Rows) {
    const float* a[Rows];
    Floats sums[Rows][Vectors];
    const Floats sign = splat(p.subtracts_excess ? -1 : 0);
    JUMAR_UNROLL
    for (int r = 0; r < Rows; ++r) {
      a[r] = p.a + (row + r) * p.a_pitch;
      const float* touched = p.addend != nullptr ? p.addend + (row + r) * p.addend_pitch : p.c + (row + r) * p.c_pitch;
      JUMAR_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        sums[r][v] = sign * (splat(p.a_lines[row + r].excess) + load(p.b_lines + kWidth + v * kLanes));
        __builtin_prefetch(touched + v * kLanes);
      }
    }

    const float* b = p.b;
    int64_t step = 0;
    do {
      const int64_t k = step + 2 * (step & -kLanes);
      __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
      prefetch += prefetch_stride;
      Floats y[2 * Vectors];
      JUMAR_UNROLL
      for (int v = 0; v < 2 * Vectors; ++v) y[v] = load(b + v * kLanes);
      JUMAR_UNROLL
      for (int r = 0; r < Rows; ++r) {
        const Floats first = broadcast(a[r][k]);
        const Floats second = broadcast(a[r][k + kLanes]);
        JUMAR_UNROLL
        for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(first + y[Vectors + v], second + y[v], sums[r][v]);
      }
      JUMAR_UNROLL
      for (int v = 0; v < Vectors; ++v) y[v] = load(b + 2 * kWidth + v * kLanes);
      JUMAR_UNROLL
      for (int r = 0; r < Rows; ++r) {
        const Floats third = broadcast(a[r][k + 2 * kLanes]);
        JUMAR_UNROLL
        for (int v = 0; v < Vectors; ++v) sums[r][v] = hn::MulAdd(third, y[v], sums[r][v]);
      }
      b += kTermsPerStep * kWidth;
    } while (++step != steps);
    finish(p, sums, row);
  }
  next.address = prefetch;
}

using TileFunction = void (*)(const PairedPanelProduct&, Prefetch&, int64_t, int64_t);

template <int... Index>
constexpr auto all_tiles(std::integer_sequence<int, Index...> /*unused*/) {
  return std::array<TileFunction, sizeof...(Index)>{multiply_tiles<Index % kTileRows + 1, Index / kTileRows + 1>...};
}

constexpr auto kTiles = all_tiles(std::make_integer_sequence<int, kPanelVectors * kTileRows>());

void multiply(const PairedPanelProduct& p) {
  const TileFunction* by_height = &kTiles[(p.columns - 1) / kLanes * kTileRows];
  // Tiles of two neighbouring heights, as in the plain product.
  const int64_t tiles = (p.rows + kTileRows - 1) / kTileRows;
  const int64_t height = p.rows / tiles;
  const int64_t taller_rows = p.rows % tiles * (height + 1);
  const int64_t fetches = tiles * p.steps;
  Prefetch next{reinterpret_cast<uintptr_t>(p.prefetch),
                std::min((p.prefetch_bytes + fetches - 1) / fetches, kLineBytes)};
  if (taller_rows > 0) by_height[height](p, next, 0, taller_rows);
  by_height[height - 1](p, next, taller_rows, p.rows);
}

// How many of the `rest` terms of a last chunk fall in one of its three parts, and where those start.
struct Part {
  int64_t first;
  int64_t count;
};

HWY_INLINE Part part_of(int64_t rest, int part) {
  const int64_t steps = (rest + kTermsPerStep - 1) / kTermsPerStep;
  const int64_t first = std::min(part * steps, rest);
  return {first, std::min(steps, rest - first)};
}

// Calls visit(offset, terms) for each chunk of row * factors.
template <typename Visit>
HWY_INLINE void for_each_chunk(const float* row, const float* factors, int64_t depth, const Visit& visit) {
  Floats terms[kTermsPerStep];
  int64_t k = 0;
  for (; k + kChunk <= depth; k += kChunk) {
    JUMAR_UNROLL
    for (int i = 0; i < kTermsPerStep; ++i) terms[i] = load(row + k + i * kLanes) * load(factors + k + i * kLanes);
    visit(k, terms);
  }
  if (k == depth) return;
  JUMAR_UNROLL
  for (int i = 0; i < kTermsPerStep; ++i) {
    const auto [first, count] = part_of(depth - k, i);
    terms[i] = load_first(row + k + first, count) * load_first(factors + k + first, count);
  }
  visit(k, terms);
}

HWY_INLINE void fetch_chunk(const float* chunk) {
  JUMAR_UNROLL
  for (int64_t i = 0; i < kChunk; i += kLineBytes / sizeof(float)) __builtin_prefetch(chunk + i, 0, 2);
}

// For a row whose squares may leave the range of a float.
HWY_NOINLINE float careful_length(const float* row, const float* factors, int64_t depth) {
  double sum = 0;
  for (int64_t k = 0; k < depth; ++k) {
    const double term = row[k] * factors[k];
    sum += term * term;
  }
  return sum == 0 ? 0 : static_cast<float>(std::clamp(std::sqrt(sum), 0x1p-126, 0x1p126));
}

HWY_FLATTEN PairedLine prepare_row(const float* row, const float* factors, int64_t depth, float* prepared,
                                   const float* next_row) {
  Floats squares[kTermsPerStep] = {splat(0), splat(0), splat(0)};
  for_each_chunk(row, factors, depth, [&](int64_t k, const Floats* terms) HWY_ATTR {
    fetch_chunk(prepared + k);
    JUMAR_UNROLL
    for (int i = 0; i < kTermsPerStep; ++i) squares[i] = hn::MulAdd(terms[i], terms[i], squares[i]);
  });
  const float sum = sum_of_lanes(squares[0] + squares[1] + squares[2]);
  const float length = sum > 0x1p-80F && sum < 0x1p120F ? std::sqrt(sum) : careful_length(row, factors, depth);
  const Floats inverse = splat(length == 0 ? 0 : 1 / length);
  Floats excess = splat(0);
  for_each_chunk(row, factors, depth, [&](int64_t k, Floats* terms) HWY_ATTR {
    fetch_chunk(next_row + k);
    JUMAR_UNROLL
    for (int i = 0; i < kTermsPerStep; ++i) store(terms[i] *= inverse, prepared + k + i * kLanes);
    excess = hn::MulAdd(terms[0], terms[1], excess);
  });
  return {length, sum_of_lanes(excess)};
}

void add_squares(const float* panel, int64_t rows, int64_t width, float* sums) {
  for (int64_t row = 0; row < rows; ++row, panel += width) {
    Floats sum = splat(0);
    for (int64_t i = 0; i < width; i += kLanes) sum = hn::MulAdd(load(panel + i), load(panel + i), sum);
    sums[row] += sum_of_lanes(sum);
  }
}

void prepare_panel(float* panel, const float* factors, int64_t depth, int64_t width, float* lines) {
  for (int64_t column = 0; column < width; column += kLanes) {
    float* const strip = panel + column;
    Floats squares = splat(0);
    for (int64_t k = 0; k < depth; ++k) {
      const Floats weight = load(strip + k * width) * splat(1 / factors[k]);
      squares = hn::MulAdd(weight, weight, squares);
      store(weight, strip + k * width);
    }
    const Floats length = hn::Sqrt(squares);
    const Floats inverse = hn::IfThenZeroElse(length == splat(0), splat(1) / length);
    Floats excess = splat(0);
    for (int64_t start = 0; start < depth; start += kChunk) {
      const int64_t rest = std::min(kChunk, depth - start);
      const int64_t steps = part_of(rest, 0).count;
      Floats terms[kChunk];
      for (int64_t k = 0; k < kTermsPerStep * steps; ++k) {
        terms[k] = k < rest ? load(strip + (start + k) * width) * inverse : splat(0);
      }
      for (int64_t step = 0; step < steps; ++step) {
        for (int64_t i = 0; i < kTermsPerStep; ++i) {
          store(terms[i * steps + step], strip + (start + kTermsPerStep * step + i) * width);
        }
        excess = hn::MulAdd(terms[step], terms[steps + step], excess);
      }
    }
    store(length, lines + column);
    store(excess, lines + width + column);
  }
}

constexpr PairedKernels kPaired{.lanes = kLanes,
                                .panel_vectors = kPanelVectors,
                                .tile_rows = kTileRows,
                                .multiply = multiply,
                                .prepare_row = prepare_row,
                                .add_squares = add_squares,
                                .prepare_panel = prepare_panel};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(PairedKernels, kPaired)
