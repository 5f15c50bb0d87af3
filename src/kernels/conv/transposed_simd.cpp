#include "kernels/conv/transposed.h"
#include "kernels/reduce/fold.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

void sum_contributions(const ContributionSum& given) {
  const ContributionSum line = given;  // a copy, which the stores cannot alias
  for (int64_t group = 0; group < line.groups; ++group) {
    for_each_vector(line.group_channels, [&](int64_t first, auto lanes) HWY_ATTR {
      const int64_t channel = group * line.group_channels + first;
      const float* contributions = line.contributions + group * line.group_stride + first;
      const Floats bias = line.bias != nullptr ? lanes.read(line.bias + channel) : splat(0);
      for (int64_t x = 0; x < line.pixels; ++x) {
        Floats sum = bias;
        for (int32_t i = line.starts[x]; i < line.starts[x + 1]; ++i)
          sum += lanes.read(contributions + line.offsets[i]);
        if (line.residual != nullptr) sum += lanes.read(line.residual + x * line.residual_pitch + channel);
        lanes.write(clamp(sum, splat(line.low), splat(line.high)), line.y + x * line.y_pitch + channel);
      }
    });
  }
}

void multiply_channels(const ChannelProducts& given) {
  const ChannelProducts p = given;
  float* sums = p.sums;
  for (int64_t pixel = 0; pixel < p.pixels; ++pixel) {
    for (int64_t tap = 0; tap < p.taps; ++tap, sums += p.channels) {
      for_each_vector(p.channels, [&](int64_t c, auto lanes) HWY_ATTR {
        const Floats before = p.accumulate ? lanes.read(sums + c) : splat(0);
        const Floats x = lanes.read(p.x + pixel * p.x_pitch + c);
        lanes.write(hn::MulAdd(x, lanes.read(p.weights + tap * p.channels + c), before), sums + c);
      });
    }
  }
}

constexpr TransposedConvKernels kTransposedConvKernels{sum_contributions, multiply_channels};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(TransposedConvKernels, kTransposedConvKernels)
