#include "kernels/peak/peak.h"
#include "kernels/simd.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

// Enough to hide the latency of every FMA unit, and few enough to stay in registers.
constexpr int kChains = kRegisters * 3 / 4;
// A core's prefetchers keep more lines in flight for several streams than for one.
constexpr int kStreams = 4;

float multiply_and_add(int64_t steps, float factor) {
  Floats sums[kChains];
  JUMAR_UNROLL
  for (int chain = 0; chain < kChains; ++chain) sums[chain] = splat(static_cast<float>(chain + 1));
  for (int64_t step = 0; step < steps; ++step) {
    JUMAR_UNROLL
    for (Floats& sum : sums) sum = hn::MulAdd(sum, splat(factor), sum);
  }
  Floats total = splat(0);
  JUMAR_UNROLL
  for (const Floats sum : sums) total += sum;
  return hn::GetLane(hn::SumOfLanes(kFloatTag, total));
}

float read(const float* data, int64_t count) {
  const int64_t length = count / kStreams;
  Floats sums[kStreams] = {splat(0), splat(0), splat(0), splat(0)};
  for (int64_t i = 0; i < length; i += kLanes) {
    JUMAR_UNROLL
    for (int stream = 0; stream < kStreams; ++stream) sums[stream] += load(data + stream * length + i);
  }
  return hn::GetLane(hn::SumOfLanes(kFloatTag, sums[0] + sums[1] + sums[2] + sums[3]));
}

constexpr PeakKernels kPeakKernels{2 * kLanes * kChains, multiply_and_add, read};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(PeakKernels, kPeakKernels)
