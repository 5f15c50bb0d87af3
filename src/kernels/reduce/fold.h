// The loops over one contiguous line that the reduction, softmax and normalisation kernels share.
#pragma once

#include <algorithm>

#include "kernels/elementwise/math.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {

// Reads and writes a whole vector, or its first lanes. Code that is generic over the two needs no separate tail.
struct AllLanes {
  HWY_INLINE Floats read(const float* source) const { return load(source); }
  HWY_INLINE void write(Floats value, float* target) const { store(value, target); }
  HWY_INLINE Floats blend(Floats inside, Floats) const { return inside; }
};

struct FirstLanes {
  int64_t count;

  HWY_INLINE Floats read(const float* source) const { return load_first(source, count); }
  HWY_INLINE void write(Floats value, float* target) const { store_first(value, target, count); }
  HWY_INLINE Floats blend(Floats inside, Floats outside) const {
    return hn::IfThenElse(hn::FirstN(kFloatTag, count), inside, outside);
  }
};

// Calls body(offset, lanes) for each vector of `count` elements.
template <typename Body>
HWY_INLINE void for_each_vector(int64_t count, const Body& body) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) body(i, AllLanes());
  if (i < count) body(i, FirstLanes{count - i});
}

// Folds the line's vectors with step(total, value), in four chains to hide the latency, which join(a, b) unites.
template <typename Step, typename Join>
HWY_INLINE Floats fold_vectors(const float* line, int64_t length, Floats identity, const Step& step, const Join& join) {
  Floats total = identity;
  int64_t i = 0;
  if (length >= 4 * kLanes) {
    Floats chains[4] = {identity, identity, identity, identity};
    for (; i + 4 * kLanes <= length; i += 4 * kLanes) {
      JUMAR_UNROLL
      for (int v = 0; v < 4; ++v) chains[v] = step(chains[v], load(line + i + v * kLanes));
    }
    total = join(join(chains[0], chains[1]), join(chains[2], chains[3]));
  }
  for_each_vector(length - i, [&](int64_t at, auto lanes)
                                  HWY_ATTR { total = lanes.blend(step(total, lanes.read(line + i + at)), total); });
  return total;
}

// A longer line is summed in pieces, whose sums are added as doubles, so that the error does not grow with the length.
inline constexpr int64_t kLongestSum = 256 * kLanes;

HWY_INLINE float sum_of_lanes(Floats values) { return hn::GetLane(hn::SumOfLanes(kFloatTag, values)); }

template <typename Step>
HWY_INLINE float sum_line(const float* line, int64_t length, const Step& step) {
  const auto add = [](Floats a, Floats b) HWY_ATTR { return a + b; };
  double sum = 0;
  for (int64_t i = 0; i < length; i += kLongestSum) {
    sum += sum_of_lanes(fold_vectors(line + i, std::min(kLongestSum, length - i), splat(0), step, add));
  }
  return static_cast<float>(sum);
}

// The sums of neighbouring lanes: those of `low`, then those of `high`.
HWY_INLINE Floats add_neighbours(Floats low, Floats high) {
  return hn::ConcatEven(kFloatTag, high, low) + hn::ConcatOdd(kFloatTag, high, low);
}

}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
