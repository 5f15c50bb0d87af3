#include "kernels/conv/transposed.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

// Calls action(first, count) for each vector, so that the whole ones compile without masks.
template <typename Action>
HWY_INLINE void for_each_vector(int64_t length, const Action& action) {
  int64_t first = 0;
  for (; first + kLanes <= length; first += kLanes) action(first, kLanes);
  if (first < length) action(first, length - first);
}

HWY_INLINE Floats read(const float* source, int64_t count) {
  return count == kLanes ? load(source) : load_first(source, count);
}

void sum_contributions(const ContributionSum& given) {
  const ContributionSum line = given;  // a copy, which the stores cannot alias
  for (int64_t group = 0; group < line.groups; ++group) {
    for_each_vector(line.group_channels, [&](int64_t first, int64_t count) HWY_ATTR {
      const int64_t channel = group * line.group_channels + first;
      const float* contributions = line.contributions + group * line.group_stride + first;
      const Floats bias = line.bias != nullptr ? read(line.bias + channel, count) : splat(0);
      for (int64_t x = 0; x < line.pixels; ++x) {
        Floats sum = bias;
        for (int32_t i = line.starts[x]; i < line.starts[x + 1]; ++i)
          sum += read(contributions + line.offsets[i], count);
        if (line.residual != nullptr) sum += read(line.residual + x * line.residual_pitch + channel, count);
        store_first(clamp(sum, splat(line.low), splat(line.high)), line.y + x * line.y_pitch + channel, count);
      }
    });
  }
}

void multiply_channels(const ChannelProducts& given) {
  const ChannelProducts p = given;
  float* sums = p.sums;
  for (int64_t pixel = 0; pixel < p.pixels; ++pixel) {
    for (int64_t tap = 0; tap < p.taps; ++tap, sums += p.channels) {
      for_each_vector(p.channels, [&](int64_t c, int64_t count) HWY_ATTR {
        const Floats before = p.accumulate ? read(sums + c, count) : splat(0);
        const Floats x = read(p.x + pixel * p.x_pitch + c, count);
        store_first(hn::MulAdd(x, read(p.weights + tap * p.channels + c, count), before), sums + c, count);
      });
    }
  }
}

constexpr TransposedConvKernels kTransposedConvKernels{sum_contributions, multiply_channels};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(TransposedConvKernels, kTransposedConvKernels)
