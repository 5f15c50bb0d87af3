#include "cpu/conv/winograd_sequence.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace jumar::cpu {
namespace {

// Tiles that are evenly spaced, and have the same pixels inside their sequence.
struct TileSeries {
  int64_t index;  // among the tiles that were asked for
  int64_t count;
  int64_t index_step;
  int64_t pixel;  // the first one inside, through the batch
  int begin;      // the pixels of a tile that are inside
  int end;
};

// For the input or the output: a tile has `pixels` of its `length`, from `pad` before the tile's first output.
template <typename Visit>
void for_each_series(const TileAxis& axis, int64_t first, int64_t count, int64_t length, int64_t pad, int pixels,
                     const Visit& visit) {
  const int64_t dilation = axis.conv.dilation;
  const int64_t spacing = axis.outputs * dilation;
  for (int64_t phase = 0; phase < std::min(dilation, count); ++phase) {
    for (int64_t index = phase; index < count;) {
      const int64_t tile = (first + index) % axis.tiles;
      const int64_t origin = axis.first_output(tile) - pad;
      const auto before = [&](int64_t position) {
        return static_cast<int>(
            std::min<int64_t>(divide_up(std::max<int64_t>(position - origin, 0), dilation), pixels));
      };
      TileSeries series{index, 1, dilation, (first + index) / axis.tiles * length, before(0), before(length)};
      if (series.begin < series.end) series.pixel += origin + series.begin * dilation;
      if (series.begin == 0 && series.end == pixels) {
        const int64_t inside = (length - 1 - origin - (pixels - 1) * dilation) / spacing + 1;
        series.count = std::min(inside, divide_up(std::min(count - index, axis.tiles - tile), dilation));
      }
      visit(series);
      index += series.count * dilation;
    }
  }
}

}  // namespace

void SequenceTiles::transform(const Operand& input, int64_t channels, int64_t first, int64_t count, float* target,
                              int64_t tile_pitch, int64_t point_stride) const {
  const int64_t step = axis.conv.dilation * input.pitch;
  for_each_series(axis, first, count, axis.conv.input, axis.conv.pad, axis.points, [&](const TileSeries& series) {
    kernels.transform_input[axis.points - 1](
        {.source = static_cast<const float*>(input.data) + series.pixel * input.pitch,
         .source_step = step,
         .source_next = axis.outputs * step,
         .target = target + series.index * tile_pitch,
         .target_step = point_stride,
         .target_next = series.index_step * tile_pitch,
         .lines = series.count,
         .channels = channels,
         .begin = series.begin,
         .end = series.end});
  });
}

void SequenceTiles::finish(const Operands& operands, const Epilogue::Bound& epilogue, int64_t first, int64_t count,
                           const float* sums, int64_t point_stride, const BlockedProduct::Panel& panel) const {
  const int64_t step = axis.conv.dilation * operands.outputs[0].pitch;
  const int64_t addend_step = axis.conv.dilation * epilogue.residual_pitch;
  for_each_series(axis, first, count, axis.conv.output, 0, axis.outputs, [&](const TileSeries& series) {
    if (series.end == 0) return;
    float* const output = operands.output(0) + series.pixel * operands.outputs[0].pitch + panel.column;
    kernels.finish_output[axis.points - 1]({.source = sums + series.index * panel.width,
                                            .source_step = point_stride,
                                            .source_next = series.index_step * panel.width,
                                            .target = output,
                                            .target_step = step,
                                            .target_next = axis.outputs * step,
                                            .lines = series.count,
                                            .channels = panel.columns,
                                            .end = series.end,
                                            .outputs = axis.outputs,
                                            .bias = epilogue.bias_at(panel.column),
                                            .addend = epilogue.residual_at(series.pixel, panel.column),
                                            .addend_step = addend_step,
                                            .addend_next = axis.outputs * addend_step,
                                            .low = epilogue.clamp.alpha,
                                            .high = epilogue.clamp.beta});
    epilogue.activate({output, series.count * series.end, panel.columns, step}, panel.column);
  });
}

}  // namespace jumar::cpu
