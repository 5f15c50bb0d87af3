#include "kernels/picture/rows.h"

#include <algorithm>

#include "kernels/dispatch.h"

namespace jumar::kernels {
namespace {

constexpr int32_t kHalf = 1 << (kFilterBits - 1);

uint8_t to_byte(int32_t value) { return std::clamp(value, 0, 255); }

void blend(const uint8_t* from, int64_t stride, const int16_t* weights, int64_t taps, int64_t count, int64_t /*ahead*/,
           uint8_t* to) {
  for (int64_t x = 0; x < count; ++x) {
    int32_t sum = kHalf;
    for (int64_t tap = 0; tap < taps; ++tap) sum += from[tap * stride + x] * weights[tap];
    to[x] = to_byte(sum >> kFilterBits);
  }
}

void filter(const RowFilter& filter, const uint8_t* from, int64_t count, uint8_t* to) {
  for (int64_t x = 0; x < count; ++x) {
    int32_t sum = kHalf;
    for (int64_t step = 0; step < filter.steps; ++step) {
      const int64_t window = (x / 16 * filter.steps + step) * RowFilter::kVectors + x % 16 / RowFilter::kOutputs;
      const int64_t first = 2 * (window * RowFilter::kOutputs + x % RowFilter::kOutputs);
      for (int64_t tap = first; tap < first + 2; ++tap) {
        sum += from[filter.windows[window] + filter.picks[2 * tap]] * filter.weights[tap];
      }
    }
    to[x] = to_byte(sum >> kFilterBits);
  }
}

void split(const uint8_t* from, int ways, int64_t count, uint8_t* const* to) {
  for (int way = 0; way < ways; ++way) {
    for (int64_t x = 0; x < count; ++x) to[way][x] = from[x * ways + way];
  }
}

void merge(const uint8_t* const* from, int ways, int64_t count, uint8_t* to) {
  for (int way = 0; way < ways; ++way) {
    for (int64_t x = 0; x < count; ++x) to[x * ways + way] = from[way][x];
  }
}

template <typename Mix>
auto weighted_sum(const uint8_t* const* from, int64_t x, const Mix& mix) {
  return mix.bias + from[0][x] * mix.weights[0] + from[1][x] * mix.weights[1] + from[2][x] * mix.weights[2];
}

void mix(const uint8_t* const* from, const ByteMix* mixes, int outputs, int64_t count, uint8_t* const* to) {
  for (int output = 0; output < outputs; ++output) {
    for (int64_t x = 0; x < count; ++x) to[output][x] = to_byte(weighted_sum(from, x, mixes[output]) >> kMixBits);
  }
}

void mix_floats(const uint8_t* const* from, const FloatMix* mixes, int outputs, int64_t count, int64_t plane,
                float* to) {
  for (int output = 0; output < outputs; ++output) {
    const FloatMix& mix = mixes[output];
    for (int64_t x = 0; x < count; ++x) {
      to[plane == 0 ? x * outputs + output : output * plane + x] =
          std::clamp(weighted_sum(from, x, mix), 0.0f, 255.0f) * mix.scale + mix.shift;
    }
  }
}

constexpr RowKernels kPlainKernels{1, blend, filter, split, merge, mix, mix_floats};

}  // namespace

const RowKernels& row_kernels(Isa isa) { return isa == Isa::scalar ? kPlainKernels : kernels_for<RowKernels>(isa); }

}  // namespace jumar::kernels
