#include "kernels/attention/attention.h"
#include "kernels/reduce/fold.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

// Each row's pass ends in a reduction across lanes. The processor overlaps those of this many rows.
constexpr int64_t kGroupRows = 8;

// Sets each vector of `target` to combine(itself, source).
template <typename Combine>
HWY_INLINE void combine_rows(Strided<const float> source, Block target, const Combine& combine) {
  for (int64_t row = 0; row < target.rows; ++row) {
    const float* from = source.data + row * source.row_stride;
    float* to = target.data + row * target.pitch;
    if (source.column_stride == 1) {
      for_each_vector(target.columns,
                      [&](int64_t i, auto lanes) HWY_ATTR { store(combine(to + i, lanes.read(from + i)), to + i); });
      continue;
    }
    for (int64_t i = 0; i < target.columns; i += kLanes) {
      float lanes[kLanes] = {};
      for (int64_t k = 0; k < std::min(kLanes, target.columns - i); ++k)
        lanes[k] = from[(i + k) * source.column_stride];
      store(combine(to + i, load(lanes)), to + i);
    }
  }
}

HWY_FLATTEN void gather(Strided<const float> source, float factor, const Block& target) {
  combine_rows(source, target, [=](const float*, Floats x) HWY_ATTR { return x * splat(factor); });
}

HWY_FLATTEN void add_mask(Strided<const float> mask, float factor, const Block& scores) {
  combine_rows(mask, scores,
               [=](const float* score, Floats x) HWY_ATTR { return hn::MulAdd(x, splat(factor), load(score)); });
}

void fill(Strided<const uint8_t> mask, bool where, float value, const Block& scores) {
  const hn::RebindToSigned<FloatTag> words;
  const hn::Rebind<uint8_t, FloatTag> bytes;
  const int64_t columns = scores.columns;
  for (int64_t row = 0; row < scores.rows; ++row) {
    const uint8_t* from = mask.data + row * mask.row_stride;
    float* to = scores.data + row * scores.pitch;
    int64_t i = 0;
    for (; mask.column_stride == 1 && i + kLanes <= columns; i += kLanes) {
      const auto is_false =
          hn::RebindMask(kFloatTag, hn::PromoteTo(words, hn::LoadU(bytes, from + i)) == hn::Zero(words));
      const Floats score = load(to + i);
      store(hn::IfThenElse(is_false, where ? score : splat(value), where ? splat(value) : score), to + i);
    }
    for (; i < columns; ++i) {
      if ((from[i * mask.column_stride] != 0) == where) to[i] = value;
    }
  }
}

// NaN needs no care in the peak: it reaches every result through the sum.
HWY_INLINE float peak_of(const float* line, int64_t length, float lowest) {
  const auto max = [](Floats a, Floats b) HWY_ATTR { return hn::Max(a, b); };
  return hn::GetLane(hn::MaxOfLanes(kFloatTag, fold_vectors(line, length, splat(lowest), max, max)));
}

HWY_INLINE float exponentiate_line(float* line, int64_t length, Floats peak) {
  Floats sum = splat(0);
  int64_t i = 0;
  // The polynomial is a long chain, so several go at once.
  for (; i + 4 * kLanes <= length; i += 4 * kLanes) {
    Floats powers[4];
    JUMAR_UNROLL
    for (int v = 0; v < 4; ++v) powers[v] = exp_nonpositive(load(line + i + v * kLanes) - peak);
    JUMAR_UNROLL
    for (int v = 0; v < 4; ++v) store(powers[v], line + i + v * kLanes);
    sum += (powers[0] + powers[1]) + (powers[2] + powers[3]);
  }
  for_each_vector(length - i, [&](int64_t at, auto lanes) HWY_ATTR {
    const Floats power = exp_nonpositive(load(line + i + at) - peak);
    store(power, line + i + at);
    sum = lanes.blend(sum + power, sum);
  });
  return sum_of_lanes(sum);
}

HWY_FLATTEN void exponentiate(const Block& scores, const RunningSoftmax& running, bool is_first) {
  // A finite peak, so that a block of keys that are all masked with -inf adds nothing.
  constexpr float kLowest = std::numeric_limits<float>::lowest();
  for (int64_t first = 0; first < scores.rows; first += kGroupRows) {
    const int64_t end = std::min(first + kGroupRows, scores.rows);
    float peaks[kGroupRows];
    for (int64_t row = first; row < end; ++row) {
      peaks[row - first] =
          peak_of(scores.data + row * scores.pitch, scores.columns, is_first ? kLowest : running.peaks[row]);
    }
    for (int64_t row = first; row < end; ++row) {
      const float peak = peaks[row - first];
      float sum = exponentiate_line(scores.data + row * scores.pitch, scores.columns, splat(peak));
      if (!is_first) {
        const Floats decay = exp_nonpositive(splat(running.peaks[row] - peak));
        float* weighted = running.weighted.data + row * running.weighted.pitch;
        for (int64_t i = 0; i < running.weighted.columns; i += kLanes) store(load(weighted + i) * decay, weighted + i);
        sum += running.sums[row] * hn::GetLane(decay);
      }
      running.peaks[row] = peak;
      running.sums[row] = sum;
    }
  }
}

HWY_FLATTEN void normalize(const RunningSoftmax& running, bool nan_as_zero, Strided<float> target) {
  const Block weighted = running.weighted;
  for (int64_t row = 0; row < weighted.rows; ++row) {
    const float* from = weighted.data + row * weighted.pitch;
    float* to = target.data + row * target.row_stride;
    const bool is_zero = nan_as_zero && !(running.sums[row] > 0);
    const float factor = 1 / running.sums[row];
    if (target.column_stride != 1 || is_zero) {
      for (int64_t i = 0; i < weighted.columns; ++i) to[i * target.column_stride] = is_zero ? 0 : from[i] * factor;
      continue;
    }
    for_each_vector(weighted.columns,
                    [&](int64_t i, auto lanes) HWY_ATTR { lanes.write(load(from + i) * splat(factor), to + i); });
  }
}

constexpr AttentionKernels kAttentionKernels{gather, add_mask, fill, exponentiate, normalize};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(AttentionKernels, kAttentionKernels)
