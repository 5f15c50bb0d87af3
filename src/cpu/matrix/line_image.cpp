#include "cpu/matrix/line_image.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace jumar::cpu {
namespace {

using kernels::kLineDepth;

constexpr int64_t kMostSliceLines = 32;
constexpr int64_t kMostSliceSteps = 160;

// A pointwise layer's pixels are one long row.
ConvAxis row_axis(const ConvShape& shape) {
  return shape.is_pointwise() ? ConvAxis{shape.output_pixels(), shape.output_pixels()} : shape.width;
}

}  // namespace

LineDepth::LineDepth(const ConvShape& shape)
    : joins_taps(shape.input_channels < kLineDepth / 2 && shape.width.kernel > 1 && shape.width.dilation == 1),
      taps(joins_taps ? shape.height.kernel : shape.taps()),
      channels(shape.input_channels * (joins_taps ? shape.width.kernel : 1)),
      lines(divide_up(channels, kLineDepth)),
      slice_lines(divide_up(lines, divide_up(lines, std::clamp<int64_t>(kMostSliceSteps / taps, 1, kMostSliceLines)))) {
}

LineImage::Axis::Axis(const ConvAxis& axis, bool joins_taps)
    : conv(axis), taps(joins_taps ? 1 : axis.kernel), extent(axis.output + shift(taps - 1)) {
  for (int64_t tap = 0; tap < taps; ++tap) {
    if (phase_index(tap) == std::ssize(phases)) phases.push_back(tap * conv.dilation % conv.stride);
  }
  // The padding before a row is also that after the row before.
  if (conv.stride == 1 && !joins_taps) {
    extent -= std::clamp<int64_t>(std::min(conv.pad, extent - conv.pad - conv.input), 0, shift(taps - 1));
  }
}

int64_t LineImage::Axis::phase_index(int64_t tap) const {
  return std::ranges::find(phases, tap * conv.dilation % conv.stride) - phases.begin();
}

LineImage::LineImage(const ConvShape& shape)
    : depth_(shape),
      images_(shape.is_pointwise() ? 1 : shape.batch),
      channels_(shape.input_channels),
      height_(shape.is_pointwise() ? ConvAxis() : shape.height, false),
      width_(row_axis(shape), depth_.joins_taps),
      positions_(((images_ - 1) * height_.extent + height_.conv.output - 1) * width_.extent + width_.conv.output),
      halo_(height_.shift(height_.taps - 1) * width_.extent + width_.shift(width_.taps - 1)) {}

std::vector<int32_t> LineImage::steps(int64_t plane) const {
  std::vector<int32_t> steps;
  steps.reserve(depth_.slice_lines * depth_.taps);
  for (int64_t line = 0; line < depth_.slice_lines; ++line) {
    for (int64_t y = 0; y < height_.taps; ++y) {
      for (int64_t x = 0; x < width_.taps; ++x) {
        const int64_t phase = height_.phase_index(y) * std::ssize(width_.phases) + width_.phase_index(x);
        const int64_t shift = height_.shift(y) * width_.extent + width_.shift(x);
        steps.push_back(static_cast<int32_t>((phase * depth_.slice_lines + line) * plane + shift));
      }
    }
  }
  return steps;
}

LineImage::Numbers LineImage::numbers_at(const Operand& input, int64_t image, int64_t y, int64_t x) const {
  const int64_t pixels = depth_.channels / channels_;
  const int64_t width = width_.conv.input;
  if (image >= images_ || y < 0 || y >= height_.conv.input || x + pixels <= 0 || x >= width) return {};
  return {static_cast<const float*>(input.data) + ((image * height_.conv.input + y) * width + x) * input.pitch,
          std::max<int64_t>(-x, 0) * channels_, std::min(pixels, width - x) * channels_};
}

LineImage::Numbers LineImage::numbers(const Operand& input, int64_t position, int64_t tap) const {
  const auto place = [](const ConvAxis& conv, int64_t output, int64_t own_tap) {
    return output * conv.stride + own_tap * conv.dilation - conv.pad;
  };
  const int64_t row = position / width_.extent;
  return numbers_at(input, row / height_.extent, place(height_.conv, row % height_.extent, tap / width_.taps),
                    place(width_.conv, position % width_.extent, tap % width_.taps));
}

void LineImage::convert(const kernels::MatrixKernels& kernels, const Operand& input, const Block& block,
                        const kernels::LineConversion& buffer) const {
  const ConvAxis& across = width_.conv;
  const int64_t skipped = block.first_line * kLineDepth;
  const int64_t end = block.first + block.count + halo_;
  kernels::LineConversion job = buffer;
  job.pitch = across.stride * input.pitch;
  job.lines = block.lines;
  for (int64_t start = block.first; start < end;) {
    const int64_t row = start / width_.extent;
    const int64_t stop = std::min(end, (row + 1) * width_.extent);
    kernels::BrainLine* planes = buffer.target;
    for (const int64_t phase_y : height_.phases) {
      const int64_t y = row % height_.extent * height_.conv.stride + phase_y - height_.conv.pad;
      for (const int64_t phase_x : width_.phases) {
        // Pixels that lie wholly inside go together, and those at the edges one by one.
        for (int64_t position = start; position < stop; position += job.pixels) {
          const int64_t x = (position - row * width_.extent) * across.stride + phase_x - across.pad;
          const Numbers own = numbers_at(input, row / height_.extent, y, x);
          const bool is_outside =
              row / height_.extent >= images_ || y < 0 || y >= height_.conv.input || x >= across.input;
          job.pixels = is_outside ? stop - position : 1;
          if (own.end - own.begin == depth_.channels) {
            job.pixels =
                std::min(stop - position, (across.input - depth_.channels / channels_ - x) / across.stride + 1);
          }
          job.source = own.channels == nullptr ? nullptr : own.channels + skipped;
          job.begin = std::max<int64_t>(own.begin - skipped, 0);
          job.end = std::clamp<int64_t>(own.end - skipped, 0, block.lines * kLineDepth);
          job.target = planes + (position - block.first);
          kernels.convert(job);
        }
        planes += depth_.slice_lines * buffer.plane;
      }
    }
    start = stop;
  }
}

void LineImage::find_outputs(const Block& block, int32_t* pixels) const {
  const int64_t end = block.first + block.count;
  for (int64_t position = block.first; position < end;) {
    const int64_t row = position / width_.extent;
    const int64_t y = row % height_.extent;
    const int64_t first = (row / height_.extent * height_.conv.output + y) * width_.conv.output;
    const int64_t width = y < height_.conv.output ? width_.conv.output : 0;
    for (int64_t x = position - row * width_.extent; x < width_.extent && position < end; ++x, ++position) {
      *pixels++ = x < width ? static_cast<int32_t>(first + x) : -1;
    }
  }
}

}  // namespace jumar::cpu
