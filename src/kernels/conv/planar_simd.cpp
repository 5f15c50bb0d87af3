#include <algorithm>

#include "kernels/conv/planar.h"
#include "kernels/loops.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

template <int Outputs>
void multiply_tiles(const PlanarProduct& shared) {
  // The accumulators, a weight for each output and one vector of pixels fill the registers.
  constexpr int kVectors = std::min(kMostPlanarVectors, (kRegisters - 1) / Outputs - 1);
  const PlanarProduct p = shared;  // a copy, which the stores cannot alias
  for (int64_t first = 0; first < p.positions; first += kVectors * kLanes) {
    Floats sums[Outputs][kVectors];
    JUMAR_UNROLL
    for (int o = 0; o < Outputs; ++o) {
      JUMAR_UNROLL
      for (int v = 0; v < kVectors; ++v) sums[o][v] = splat(p.bias != nullptr ? p.bias[o] : 0);
    }
    for (int64_t tap = 0; tap < p.tap_count; ++tap) {
      const float* source = p.source + first + p.taps[tap];
      Floats weights[Outputs];
      JUMAR_UNROLL
      for (int o = 0; o < Outputs; ++o) weights[o] = splat(p.weights[tap * Outputs + o]);
      JUMAR_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        const Floats x = in_register(load(source + v * kLanes));
        JUMAR_UNROLL
        for (int o = 0; o < Outputs; ++o) sums[o][v] = hn::MulAdd(x, weights[o], sums[o][v]);
      }
    }
    JUMAR_UNROLL
    for (int o = 0; o < Outputs; ++o) {
      JUMAR_UNROLL
      for (int v = 0; v < kVectors; ++v) {
        float* target = p.sums + o * p.sums_step + first + v * kLanes;
        store(clamp(p.accumulates ? sums[o][v] + load(target) : sums[o][v], splat(p.low), splat(p.high)), target);
      }
    }
  }
}

void multiply(const PlanarProduct& p) {
  constexpr decltype(&multiply) kTiles[kMostPlanarOutputs] = {multiply_tiles<1>, multiply_tiles<2>, multiply_tiles<3>,
                                                              multiply_tiles<4>};
  kTiles[p.outputs - 1](p);
}

constexpr PlanarKernels kPlanar{kLanes, multiply};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(PlanarKernels, kPlanar)
