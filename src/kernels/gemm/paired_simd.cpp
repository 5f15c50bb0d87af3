// The depth is cut into chunks of three vectors. Step t of a chunk pairs lane t of the first two, and takes lane t of
// the third plainly. A shorter last chunk is cut into three equal parts likewise.
#include <array>
#include <bit>
#include <utility>

#include "kernels/gemm/paired.h"
#include "kernels/magnitude/magnitude.h"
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

// A bit for each step of the chunk at `k` in which some row has a number. Rows are plain because they are sparse, as
// one-hot codes are, and the weights are finite.
template <int Rows>
HWY_INLINE uint64_t steps_with_terms(const float* const (&a)[Rows], int64_t k) {
  Floats bits = splat(0);
  for (const float* row : a) {
    for (int i = 0; i < kTermsPerStep; ++i) bits = hn::Or(bits, load(row + k + i * kLanes));
  }
  uint8_t mask[sizeof(uint64_t)] = {};
  hn::StoreMaskBits(kFloatTag, hn::Not(bits == splat(0)), mask);
  return std::bit_cast<uint64_t>(mask);
}

template <int Rows, int Vectors, bool IsPlain>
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
        sums[r][v] =
            IsPlain ? splat(0) : sign * (splat(p.a_lines[row + r].excess) + load(p.b_lines + kWidth + v * kLanes));
        __builtin_prefetch(touched + v * kLanes);
      }
    }

    const float* b = p.b;
    int64_t step = 0;
    [[maybe_unused]] uint64_t pending = 0;
    do {
      if constexpr (IsPlain) {
        if (step % kLanes == 0) pending = steps_with_terms(a, kTermsPerStep * step);
        const uint64_t rest = pending >> step % kLanes;
        step = rest != 0 ? step + std::countr_zero(rest) : step | (kLanes - 1);
        if (step >= steps) break;
        b = p.b + step * kTermsPerStep * kWidth;
      }
      const int64_t k = step + 2 * (step & -kLanes);
      // A lone row reads one stream as fast as it comes, which the hardware follows 5% better on its own.
      if (Rows > 1) __builtin_prefetch(reinterpret_cast<const void*>(prefetch), 0, 2);
      prefetch += prefetch_stride;
      Floats y[2 * Vectors];
      JUMAR_UNROLL
      for (int v = 0; v < 2 * Vectors; ++v) y[v] = load(b + v * kLanes);
      JUMAR_UNROLL
      for (int r = 0; r < Rows; ++r) {
        const Floats first = broadcast(a[r][k]);
        const Floats second = broadcast(a[r][k + kLanes]);
        JUMAR_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          if constexpr (!IsPlain) {
            sums[r][v] = hn::MulAdd(first + y[Vectors + v], second + y[v], sums[r][v]);
          } else if constexpr (Rows == 1) {  // a lone row waits for its sums
            sums[r][v] += hn::MulAdd(first, y[v], second * y[Vectors + v]);
          } else {
            sums[r][v] = hn::MulAdd(first, y[v], hn::MulAdd(second, y[Vectors + v], sums[r][v]));
          }
        }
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

template <bool IsPlain, int... Index>
constexpr auto all_tiles(std::integer_sequence<int, Index...> /*unused*/) {
  return std::array<TileFunction, sizeof...(Index)>{
      multiply_tiles<Index % kTileRows + 1, Index / kTileRows + 1, IsPlain>...};
}

constexpr auto kSizes = std::make_integer_sequence<int, kPanelVectors * kTileRows>();
constexpr std::array kTiles = {all_tiles<false>(kSizes), all_tiles<true>(kSizes)};

void multiply(const PairedPanelProduct& p) {
  const int64_t fetches = (p.rows + kTileRows - 1) / kTileRows * p.steps;
  Prefetch next{reinterpret_cast<uintptr_t>(p.prefetch),
                std::min((p.prefetch_bytes + fetches - 1) / fetches, kLineBytes)};
  for (int64_t first = 0, end = 0; first < p.rows; first = end) {
    const bool is_plain = p.a_lines[first].is_plain;
    end = first + 1;
    while (end < p.rows && p.a_lines[end].is_plain == is_plain) ++end;
    const TileFunction* by_height = &kTiles[is_plain ? 1 : 0][(p.columns - 1) / kLanes * kTileRows];
    // Tiles of two neighbouring heights, as in the plain product.
    const int64_t tiles = (end - first + kTileRows - 1) / kTileRows;
    const int64_t height = (end - first) / tiles;
    const int64_t taller_end = first + (end - first) % tiles * (height + 1);
    if (taller_end > first) by_height[height](p, next, first, taller_end);
    by_height[height - 1](p, next, taller_end, end);
  }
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

// Calls visit(offset, read) for each chunk, where read(line, part) gives one of its three vectors.
template <typename Visit>
HWY_INLINE void for_each_chunk(int64_t depth, const Visit& visit) {
  int64_t k = 0;
  for (; k + kChunk <= depth; k += kChunk) {
    visit(k, [k](const float* line, int part) HWY_ATTR { return load(line + k + part * kLanes); });
  }
  if (k == depth) return;
  visit(k, [=](const float* line, int part) HWY_ATTR {
    const auto [first, count] = part_of(depth - k, part);
    return load_first(line + k + first, count);
  });
}

HWY_INLINE void fetch_chunk(const float* chunk) {
  JUMAR_UNROLL
  for (int64_t i = 0; i < kChunk; i += kLineBytes / sizeof(float)) __builtin_prefetch(chunk + i, 0, 2);
}

// The power of two nearest to its root. Short rows wait for this, and would wait longer for a root and a division.
HWY_INLINE float rough_root(float value) {
  return std::bit_cast<float>(((std::bit_cast<uint32_t>(value) >> 23) + 128) / 2 << 23);
}
HWY_INLINE float inverse_of_power(float power) {
  return std::bit_cast<float>((254U << 23) - std::bit_cast<uint32_t>(power));
}

template <typename Vector>
HWY_INLINE std::pair<float, float> sum_even_and_odd_lanes(Vector values) {
  const hn::DFromV<Vector> tag;
  if constexpr (sizeof values > 4 * sizeof(float)) {
    const hn::Half<decltype(tag)> half;
    return sum_even_and_odd_lanes(hn::LowerHalf(half, values) + hn::UpperHalf(half, values));
  } else {
    values += hn::Shuffle1032(values);
    return {hn::GetLane(values), hn::GetLane(hn::Shuffle2301(values))};
  }
}

HWY_FLATTEN PairedLine prepare_row(const PairedRow& given) {
  const PairedRow job = given;  // a copy, which the stores cannot change
  // From the least energy on, so that no sum is subnormal.
  Floats squares[kTermsPerStep] = {splat(kLeastEnergy), splat(kLeastEnergy), splat(kLeastEnergy)};
  Floats masses[kTermsPerStep] = {splat(0), splat(0), splat(0)};
  for_each_chunk(job.depth, [&](int64_t k, const auto& read) HWY_ATTR {
    fetch_chunk(job.prepared + k);
    JUMAR_UNROLL
    for (int i = 0; i < kTermsPerStep; ++i) {
      const Floats x = read(job.row, i);
      const Floats term = x * read(job.factors, i);
      squares[i] = hn::MulAdd(term, term, squares[i]);
      masses[i] = hn::MulAdd(hn::Abs(x), read(job.trusted_scales, i), masses[i]);
    }
  });
  const Floats all_squares = squares[0] + squares[1] + squares[2];
  const Floats all_masses = masses[0] + masses[1] + masses[2];
  const auto [energy, mass] = sum_even_and_odd_lanes(hn::InterleaveLower(kFloatTag, all_squares, all_masses) +
                                                     hn::InterleaveUpper(kFloatTag, all_squares, all_masses));
  const bool is_finite = energy < kInfinity;
  const bool is_plain = !is_finite || !(double{mass} * mass >= double{job.least_mass} * job.least_mass * energy);
  // A plain row keeps its size, unless its sums with weights of length one might overflow.
  const float scale = !is_plain ? rough_root(energy) : is_finite ? 1 : 0x1p16F;
  const Floats inverse = splat(inverse_of_power(scale));
  Floats excess = splat(0);
  for_each_chunk(job.depth, [&](int64_t k, const auto& read) HWY_ATTR {
    fetch_chunk(job.next_row + k);
    Floats terms[kTermsPerStep];
    JUMAR_UNROLL
    for (int i = 0; i < kTermsPerStep; ++i) {
      terms[i] = read(job.row, i) * read(job.factors, i) * inverse;
      store(terms[i], job.prepared + k + i * kLanes);
    }
    excess = hn::MulAdd(terms[0], terms[1], excess);
  });
  return {scale, sum_of_lanes(excess), is_plain};
}

void prepare_panel(float* panel, const float* factors, int64_t depth, int64_t width, float* lines) {
  for (int64_t column = 0; column < width; column += kLanes) {
    float* const strip = panel + column;
    const Floats length = load(lines + column);
    const Floats inverse = hn::IfThenZeroElse(length == splat(0), splat(1) / length);
    Floats excess = splat(0);
    for (int64_t start = 0; start < depth; start += kChunk) {
      const int64_t rest = std::min(kChunk, depth - start);
      const int64_t steps = part_of(rest, 0).count;
      Floats terms[kChunk];
      for (int64_t k = 0; k < kTermsPerStep * steps; ++k) {
        terms[k] = k < rest ? load(strip + (start + k) * width) * splat(1 / factors[start + k]) * inverse : splat(0);
      }
      for (int64_t step = 0; step < steps; ++step) {
        for (int64_t i = 0; i < kTermsPerStep; ++i) {
          store(terms[i * steps + step], strip + (start + kTermsPerStep * step + i) * width);
        }
        excess = hn::MulAdd(terms[step], terms[steps + step], excess);
      }
    }
    store(excess, lines + width + column);
  }
}

constexpr PairedKernels kPaired{.lanes = kLanes,
                                .panel_vectors = kPanelVectors,
                                .tile_rows = kTileRows,
                                .multiply = multiply,
                                .prepare_row = prepare_row,
                                .prepare_panel = prepare_panel};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(PairedKernels, kPaired)
