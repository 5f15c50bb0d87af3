#include "kernels/elementwise/math.h"
#include "kernels/pool/pool.h"
#include "kernels/reduce/fold.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

// `Vectors` vectors of channels of one window, or with `Partial` the first `lanes` of one.
template <bool IsMax, int Vectors, bool Partial = false>
HWY_INLINE void pool_channels(const PoolRow& row, const PoolSpan& span, const float* input, float* output,
                              int64_t lanes = kLanes) {
  const auto read = [=](const float* at) HWY_ATTR { return Partial ? load_first(at, lanes) : load(at); };
  Floats totals[Vectors];
  JUMAR_UNROLL
  for (int v = 0; v < Vectors; ++v) totals[v] = IsMax ? read(input + v * kLanes) : splat(0);
  for (int64_t z = 0; z < row.depth; ++z) {
    for (int64_t y = 0; y < row.height; ++y) {
      const float* tap = input + z * row.depth_step + y * row.height_step;
      for (int64_t x = 0; x < span.count; ++x, tap += row.column_step) {
        JUMAR_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          const Floats value = read(tap + v * kLanes);
          totals[v] = IsMax ? larger(totals[v], value) : totals[v] + value;
        }
      }
    }
  }
  JUMAR_UNROLL
  for (int v = 0; v < Vectors; ++v) {
    const Floats result = IsMax ? totals[v] : totals[v] * splat(row.scale * span.scale);
    Partial ? store_first(result, output, lanes) : store(result, output + v * kLanes);
  }
}

template <bool IsMax>
void pool_row(const PoolRow& given) {
  const PoolRow row = given;  // a copy, which the stores cannot change
  for (int64_t pixel = 0; pixel < row.pixels; ++pixel) {
    const PoolSpan span = row.spans[pixel];
    const float* input = row.input + span.first * row.input_pitch;
    float* output = row.output + pixel * row.output_pitch;
    int64_t c = 0;
    if (HWY_UNLIKELY(row.depth * row.height * span.count == 0)) {
      for (; c < row.channels; ++c) output[c] = IsMax ? -kInfinity : 0;
    }
    if (IsMax && row.depth == 1 && row.height == 2 && span.count == 2) {
      // The commonest window, which is too small to pay for loops.
      for_each_vector(row.channels, [&](int64_t i, auto lanes) HWY_ATTR {
        const auto pair = [&](const float* at)
                              HWY_ATTR { return larger(lanes.read(at), lanes.read(at + row.column_step)); };
        lanes.write(larger(pair(input + i), pair(input + i + row.height_step)), output + i);
      });
      continue;
    }
    for (; c + 8 * kLanes <= row.channels; c += 8 * kLanes) pool_channels<IsMax, 8>(row, span, input + c, output + c);
    for (; c + 4 * kLanes <= row.channels; c += 4 * kLanes) pool_channels<IsMax, 4>(row, span, input + c, output + c);
    for (; c + 2 * kLanes <= row.channels; c += 2 * kLanes) pool_channels<IsMax, 2>(row, span, input + c, output + c);
    for (; c + kLanes <= row.channels; c += kLanes) pool_channels<IsMax, 1>(row, span, input + c, output + c);
    if (c < row.channels) pool_channels<IsMax, 1, true>(row, span, input + c, output + c, row.channels - c);
  }
}

constexpr PoolKernels kPoolKernels{.max = pool_row<true>, .average = pool_row<false>};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(PoolKernels, kPoolKernels)
