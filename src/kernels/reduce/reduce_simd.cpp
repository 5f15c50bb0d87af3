#include <cmath>

#include "kernels/reduce/fold.h"
#include "kernels/reduce/reduce.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

template <Fold Chosen>
struct Folder {
  static constexpr bool kIsSum = Chosen <= Fold::sum_of_squares;
  static constexpr float kIdentity = kIsSum                    ? 0
                                     : Chosen == Fold::product ? 1
                                     : Chosen == Fold::max     ? -kInfinity
                                                               : kInfinity;

  static HWY_INLINE Floats join(Floats a, Floats b) {
    if constexpr (kIsSum) return a + b;
    if constexpr (Chosen == Fold::product) return a * b;
    return Chosen == Fold::max ? larger(a, b) : smaller(a, b);
  }
  static HWY_INLINE Floats step(Floats total, Floats value) {
    if constexpr (Chosen == Fold::sum_of_squares) return hn::MulAdd(value, value, total);
    return join(total, Chosen == Fold::sum_of_magnitudes ? hn::Abs(value) : value);
  }
};

template <Fold Chosen>
HWY_INLINE float fold_line(const float* line, int64_t length) {
  using F = Folder<Chosen>;
  const auto step = [](Floats total, Floats value) HWY_ATTR { return F::step(total, value); };
  if constexpr (F::kIsSum) return sum_line(line, length, step);
  const Floats totals = fold_vectors(line, length, splat(F::kIdentity), step, step);
  if constexpr (Chosen == Fold::product) {
    float lanes[kLanes];
    store(totals, lanes);
    for (int i = 1; i < kLanes; ++i) lanes[0] *= lanes[i];
    return lanes[0];
  }
  if (!hn::AllFalse(kFloatTag, hn::IsNaN(totals))) return NAN;
  return hn::GetLane(Chosen == Fold::max ? hn::MaxOfLanes(kFloatTag, totals) : hn::MinOfLanes(kFloatTag, totals));
}

template <Fold Chosen>
void fold_rows(LineSet lines, float* results) {
  for (int64_t i = 0; i < lines.count; ++i) results[i] = fold_line<Chosen>(lines.data + i * lines.pitch, lines.length);
}

template <Fold Chosen, int Vectors, typename Lanes>
HWY_INLINE void fold_strip(const float* data, int64_t rows, int64_t pitch, bool is_first, Lanes lanes, float* results) {
  using F = Folder<Chosen>;
  Floats totals[Vectors];
  JUMAR_UNROLL
  for (int v = 0; v < Vectors; ++v) totals[v] = splat(F::kIdentity);
  for (int64_t row = 0; row < rows; ++row, data += pitch) {
    JUMAR_UNROLL
    for (int v = 0; v < Vectors; ++v) totals[v] = F::step(totals[v], lanes.read(data + v * kLanes));
  }
  JUMAR_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    float* result = results + v * kLanes;
    lanes.write(is_first ? totals[v] : F::join(totals[v], lanes.read(result)), result);
  }
}

// Bands of rows are read from left to right, which keeps the reads close together and a sum's error small.
template <Fold Chosen>
void fold_columns(LineSet lines, float* results) {
  const int64_t band = std::max<int64_t>(16, std::lround(std::sqrt(lines.length)));
  for (int64_t top = 0; top < lines.length; top += band) {
    const int64_t rows = std::min(band, lines.length - top);
    const float* data = lines.data + top * lines.pitch;
    int64_t i = 0;
    for (; i + 4 * kLanes <= lines.count; i += 4 * kLanes) {
      fold_strip<Chosen, 4>(data + i, rows, lines.pitch, top == 0, AllLanes(), results + i);
    }
    for_each_vector(lines.count - i, [&](int64_t at, auto lanes) HWY_ATTR {
      fold_strip<Chosen, 1>(data + i + at, rows, lines.pitch, top == 0, lanes, results + i + at);
    });
  }
}

void log_sum_exp_rows(LineSet lines, float* results) {
  fold_rows<Fold::max>(lines, results);
  for (int64_t i = 0; i < lines.count; ++i) {
    if (!std::isfinite(results[i])) continue;
    const Floats peak = splat(results[i]);
    const auto step = [&](Floats sum, Floats value) HWY_ATTR { return sum + exp_nonpositive(value - peak); };
    results[i] += std::log(sum_line(lines.data + i * lines.pitch, lines.length, step));
  }
}

void log_sum_exp_columns(LineSet lines, float* results) {
  fold_columns<Fold::max>(lines, results);
  for (int64_t i = 0; i < lines.count; i += kLanes) {
    const FirstLanes lanes{std::min(kLanes, lines.count - i)};
    const Floats peak = lanes.read(results + i);
    Floats sum = splat(0);
    for (int64_t row = 0; row < lines.length; ++row) {
      sum += exp_nonpositive(lanes.read(lines.data + row * lines.pitch + i) - peak);
    }
    lanes.write(hn::IfThenElse(hn::Abs(peak) < splat(kInfinity), peak + log(sum), peak), results + i);
  }
}

void finish(const Reduction& reduction, float* results, int64_t count) {
  if (reduction.finish == Finish::none) return;
  for (int64_t i = 0; i < count; i += kLanes) {
    const FirstLanes lanes{std::min(kLanes, count - i)};
    Floats value = lanes.read(results + i);
    if (reduction.finish == Finish::divide) value = value / splat(reduction.divisor);
    if (reduction.finish == Finish::root) value = hn::Sqrt(value);
    if (reduction.finish == Finish::logarithm) value = log(value);
    lanes.write(value, results + i);
  }
}

struct FoldFunctions {
  void (*rows)(LineSet, float*);
  void (*columns)(LineSet, float*);
};

template <Fold Chosen>
constexpr FoldFunctions kFunctionsOf{fold_rows<Chosen>, fold_columns<Chosen>};

// In the order of the enumeration.
constexpr FoldFunctions kFolds[] = {
    kFunctionsOf<Fold::sum>,
    kFunctionsOf<Fold::sum_of_magnitudes>,
    kFunctionsOf<Fold::sum_of_squares>,
    kFunctionsOf<Fold::product>,
    kFunctionsOf<Fold::max>,
    kFunctionsOf<Fold::min>,
    {log_sum_exp_rows, log_sum_exp_columns},
};

void reduce_rows(const Reduction& reduction, const LineSet& lines, float* results) {
  kFolds[static_cast<int>(reduction.fold)].rows(lines, results);
  finish(reduction, results, lines.count);
}

void reduce_columns(const Reduction& reduction, const LineSet& lines, float* results) {
  kFolds[static_cast<int>(reduction.fold)].columns(lines, results);
  finish(reduction, results, lines.count);
}

// Finds the extreme value first, and then its place.
void find_in_rows(Extreme extreme, const LineSet& lines, int64_t* positions) {
  for (int64_t row = 0; row < lines.count; ++row) {
    const float* line = lines.data + row * lines.pitch;
    const float best =
        extreme.largest ? fold_line<Fold::max>(line, lines.length) : fold_line<Fold::min>(line, lines.length);
    const auto is_best = [&](int64_t i) { return line[i] == best || std::isnan(line[i]); };
    const auto holds_best = [&](int64_t i) HWY_ATTR {
      return !hn::AllFalse(kFloatTag, hn::Or(load(line + i) == splat(best), hn::IsNaN(load(line + i))));
    };
    int64_t i = 0;
    if (extreme.last) {
      for (i = lines.length - 1; i >= kLanes && !holds_best(i + 1 - kLanes);) i -= kLanes;
      while (i > 0 && !is_best(i)) --i;
    } else {
      while (i + kLanes < lines.length && !holds_best(i)) i += kLanes;
      while (i + 1 < lines.length && !is_best(i)) ++i;
    }
    positions[row] = i;
  }
}

// The last of equal extremes is the first from the other end, and the smallest is the largest with the sign flipped.
void find_in_columns(Extreme extreme, const LineSet& lines, int64_t* positions) {
  const hn::RebindToSigned<FloatTag> index_tag;
  const Floats sign = splat(extreme.largest ? 0.0F : -0.0F);
  const int64_t step = extreme.last ? -1 : 1;
  for_each_vector(lines.count, [&](int64_t column, auto lanes) HWY_ATTR {
    int64_t row = extreme.last ? lines.length - 1 : 0;
    auto places = hn::Set(index_tag, static_cast<int32_t>(row));
    Floats best = splat(-kInfinity);
    for (int64_t i = 0; i < lines.length; ++i, row += step) {
      const Floats value = hn::Xor(lanes.read(lines.data + row * lines.pitch + column), sign);
      const auto stays = hn::Or(value <= best, hn::IsNaN(best));
      best = hn::IfThenElse(stays, best, value);
      places = hn::IfThenElse(hn::RebindMask(index_tag, stays), places, hn::Set(index_tag, static_cast<int32_t>(row)));
    }
    int32_t found[kLanes];
    hn::StoreU(places, index_tag, found);
    std::copy_n(found, std::min(kLanes, lines.count - column), positions + column);
  });
}

constexpr ReduceKernels kReduceKernels{reduce_rows, reduce_columns, find_in_rows, find_in_columns};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(ReduceKernels, kReduceKernels)
