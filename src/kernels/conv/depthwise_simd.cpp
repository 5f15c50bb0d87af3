#include <algorithm>

#include "kernels/conv/depthwise.h"
#include "kernels/loops.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

// Neighbouring outputs that share their loads. Seven divides the widths of networks made for 224 pixels, hides the
// FMA latency, and with five weights still fits in 16 registers.
constexpr int kPixels = 7;
// In floats: three such rows do not stay in L1.
constexpr int64_t kLongRow = 4096;

template <bool Whole>
HWY_INLINE Floats load_bias(const DepthwiseRow& row, int64_t channel) {
  return row.bias != nullptr ? load_some<Whole>(row.bias + channel, row.channels - channel) : splat(0);
}

template <bool Whole>
HWY_NOINLINE void finish(const DepthwiseRow& row, Floats sum, int64_t x, int64_t channel) {
  const int64_t count = row.channels - channel;
  if (row.addend != nullptr) sum += load_some<Whole>(row.addend + x * row.addend_pitch + channel, count);
  sum = clamp(sum, splat(row.low), splat(row.high));
  float* output = row.output + x * row.output_pitch + channel;
  store_some<Whole>(sum, output, count);
}

// Any kernel, one output pixel.
template <bool Whole>
HWY_INLINE void convolve_pixel(const DepthwiseRow& row, int64_t x, int64_t channel) {
  Floats sum = load_bias<Whole>(row, channel);
  for (int64_t tap = 0; tap < row.kernel_width; ++tap) {
    const int64_t column = x * row.stride - row.pad + tap * row.dilation;
    if (column < 0 || column >= row.input_width) continue;
    Floats part = splat(0);  // a chain of its own, so that the taps overlap
    for (int64_t r = 0; r < row.row_count; ++r) {
      const Floats input = load_some<Whole>(row.inputs[r] + column * row.input_pitch + channel, row.channels - channel);
      part = hn::MulAdd(input, load(row.weights[r] + tap * row.weight_pitch + channel), part);
    }
    sum += part;
  }
  finish<Whole>(row, sum, x, channel);
}

// kPixels outputs from `x`, which load each input once. Those before `first_new` were written already.
template <int Width, int Stride, bool Whole>
HWY_INLINE void convolve_block(const DepthwiseRow& row, int64_t x, int64_t first_new, int64_t channel) {
  constexpr int kSpan = (kPixels - 1) * Stride + Width;
  const int64_t count = row.channels - channel;
  const int64_t first_column = x * Stride - row.pad;
  const int64_t columns_left = row.input_width - first_column;
  const int64_t pitch = row.input_pitch;
  const int64_t offset = first_column * pitch + channel;
  Floats sums[kPixels];
  JUMAR_UNROLL
  for (Floats& sum : sums) sum = load_bias<Whole>(row, channel);
  for (int64_t r = 0; r < row.row_count; ++r) {
    Floats weights[Width];
    const float* weight = row.weights[r] + channel;
    JUMAR_UNROLL
    for (int tap = 0; tap < Width; ++tap, step(weight, row.weight_pitch)) weights[tap] = in_register(load(weight));
    const float* input = row.inputs[r] + offset;
    JUMAR_UNROLL
    for (int i = 0; i < kSpan; ++i, step(input, pitch)) {
      // The padding is at most half a kernel, so only the ends of the span need a test.
      if (i < Width / 2 && first_column < -i) continue;
      if (i >= kSpan - Width / 2 && i >= columns_left) continue;
      const Floats value = in_register(load_some<Whole>(input, count));
      JUMAR_UNROLL
      for (int pixel = 0; pixel < kPixels; ++pixel) {
        const int tap = i - pixel * Stride;
        if (0 <= tap && tap < Width) sums[pixel] = hn::MulAdd(value, weights[tap], sums[pixel]);
      }
    }
  }
  if (row.input_width * pitch >= kLongRow && row.row_count > 0) {
    // Of the rows, only the last is new to the cache. The hardware does not follow this order of access.
    const float* ahead = row.inputs[row.row_count - 1] + offset + kPixels * Stride * pitch;
    JUMAR_UNROLL
    for (int i = 0; i < kPixels * Stride; ++i, step(ahead, pitch)) __builtin_prefetch(ahead);
  }
  if (row.addend != nullptr) {
    // The addend may be the output, so no pixel may be finished twice.
    JUMAR_UNROLL
    for (int pixel = 0; pixel < kPixels; ++pixel) {
      if (x + pixel >= first_new) finish<Whole>(row, sums[pixel], x + pixel, channel);
    }
    return;
  }
  const Floats low = splat(row.low);
  const Floats high = splat(row.high);
  const int64_t output_pitch = row.output_pitch;
  float* output = row.output + x * output_pitch + channel;
  JUMAR_UNROLL
  for (int pixel = 0; pixel < kPixels; ++pixel, step(output, output_pitch)) {
    store_some<Whole>(clamp(sums[pixel], low, high), output, count);
  }
}

template <int Width, int Stride>
HWY_NOINLINE void convolve_blocks(const DepthwiseRow& row) {
  for (int64_t next = 0; next < row.output_width; next += kPixels) {
    const int64_t x = std::min(next, row.output_width - kPixels);  // the last block overlaps the one before
    int64_t channel = 0;
    for (; channel + kLanes <= row.channels; channel += kLanes)
      convolve_block<Width, Stride, true>(row, x, next, channel);
    if (channel < row.channels) convolve_block<Width, Stride, false>(row, x, next, channel);
  }
}

void convolve_row(const DepthwiseRow& row) {
  const int64_t overhang = (row.output_width - 1) * row.stride - row.pad + row.kernel_width - row.input_width;
  if (row.dilation == 1 && row.stride <= 2 && row.output_width >= kPixels &&
      std::max(row.pad, overhang) <= row.kernel_width / 2) {
    if (row.kernel_width == 3) return row.stride == 1 ? convolve_blocks<3, 1>(row) : convolve_blocks<3, 2>(row);
    if (row.kernel_width == 5) return row.stride == 1 ? convolve_blocks<5, 1>(row) : convolve_blocks<5, 2>(row);
    if (row.kernel_width == 7 && row.stride == 1) return convolve_blocks<7, 1>(row);
  }
  for (int64_t x = 0; x < row.output_width; ++x) {
    int64_t channel = 0;
    for (; channel + kLanes <= row.channels; channel += kLanes) convolve_pixel<true>(row, x, channel);
    if (channel < row.channels) convolve_pixel<false>(row, x, channel);
  }
}

constexpr DepthwiseKernels kDepthwise{kLanes, convolve_row};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(DepthwiseKernels, kDepthwise)
