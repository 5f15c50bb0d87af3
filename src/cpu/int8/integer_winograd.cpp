#include "cpu/int8/integer_winograd.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "cpu/int8/requantization.h"
#include "cpu/product/packed_weights.h"
#include "device/weight_store.h"
#include "kernels/dispatch.h"
#include "kernels/int8/winograd.h"
#include "ops/quantized/fused_product.h"

namespace jumar::cpu {
namespace {

using Form = kernels::IntegerProduct::Form;
using Panel = IntegerPanels::Panel;

constexpr int64_t kTile = kernels::kIntegerTile;
constexpr int64_t kSide = kernels::kIntegerPoints;
constexpr int64_t kPoints = kSide * kSide;
constexpr int64_t kTaps = 9;
// The weights are eight times as large as the plain ones. With fewer tiles than this, their way from memory takes
// longer than the plain product.
constexpr int64_t kFewestTiles = 8;
// With fewer channels, the transforms cost more than they save.
constexpr int64_t kFewestChannels = 32;
// The weights are read once for each block of tiles, whose points should stay in L2.
constexpr int64_t kBlockTiles = 36;
// Added to the distance between two points, so that the 36 do not share a cache set.
constexpr int64_t kLineWords = 16;

// The weights less their zero point, as [output][input][tap].
class Filters {
 public:
  explicit Filters(const Problem& problem)
      : bytes_(reinterpret_cast<const uint8_t*>(problem.input(kWeightsInput).data())),
        flip_(problem.input(kWeightsInput).element() == DataType::int8 ? 0x80 : 0),
        depth_(problem.input(kWeightsInput).dim(1) * kTaps),
        zeros_(problem.has_input(kWeightZeros) ? problem.value(kWeightZeros).to_vector<int32_t>()
                                               : std::vector<int32_t>{0}) {}

  int32_t at(int64_t column, int64_t k) const {
    return (bytes_[column * depth_ + k] ^ flip_) - flip_ - zeros_[zeros_.size() == 1 ? 0 : column];
  }

  // An input less its zero point lies in a range of 255 around 0.
  bool stays_exact(int64_t column) const {
    int64_t positive = 0;
    int64_t negative = 0;
    int32_t largest = 0;
    for (int64_t k = 0; k < depth_; ++k) {
      const int32_t weight = at(column, k);
      positive += std::max(weight, 0);
      negative += std::max(-weight, 0);
      largest = std::max(largest, std::abs(weight));
    }
    return largest <= kernels::kLargestTileWeight && 255 * std::max(positive, negative) <= kernels::kLargestTileResult;
  }

  void transform(int64_t column, int64_t channel, int16_t* points, int64_t stride) const {
    int32_t half[kSide][3] = {};
    for (int64_t tap = 0; tap < kTaps; ++tap) {
      const int32_t weight = at(column, channel * kTaps + tap);
      for (int64_t y = 0; y < kSide; ++y) half[y][tap % 3] += kernels::kIntegerFilterTransform[y][tap / 3] * weight;
    }
    for (const auto& row : half) {
      for (const auto& factors : kernels::kIntegerFilterTransform) {
        *points = static_cast<int16_t>(factors[0] * row[0] + factors[1] * row[1] + factors[2] * row[2]);
        points += stride;
      }
    }
  }

  std::string zeros_as_text() const { return {zeros_.begin(), zeros_.end()}; }

 private:
  const uint8_t* bytes_;
  int32_t flip_;
  int64_t depth_;
  std::vector<int32_t> zeros_;
};

class IntegerWinograd {
 public:
  IntegerWinograd(const Problem& problem, const ConvShape& shape, Binding& binding)
      : shape_(shape),
        products_(&kernels::kernels_for<kernels::IntegerProductKernels>(problem.isa)),
        transforms_(&kernels::kernels_for<kernels::IntegerWinogradKernels>(problem.isa)),
        layout_(shape, *products_, Form::widened),
        requantization_(problem, layout_, binding),
        has_zero_(problem.has_input(kInputZero)),
        flip_(problem.input(0).element() == DataType::int8 ? 0x80 : 0),
        words_(shape.input_channels / 2),
        width_(products_->panel_vectors * products_->lanes),
        tiles_down_(divide_up(shape.height.output, kTile)),
        tiles_across_(divide_up(shape.width.output, kTile)),
        rows_(shape.batch * tiles_down_),
        blocks_(divide_up(rows_, divide_up(kBlockTiles, tiles_across_))),
        // The threads share a block by its panels if they must, since transforming the input twice costs little.
        shares_(blocks_ % problem.threads == 0 || blocks_ > 4 * problem.threads
                    ? 1
                    : std::min<int64_t>(problem.threads, std::ssize(layout_.panels))),
        input_stride_(divide_up(rows_, blocks_) * tiles_across_ * words_ + kLineWords),
        output_stride_(divide_up(rows_, blocks_) * tiles_across_ * width_ + kLineWords),
        thread_words_(
            round_up(kPoints * (input_stride_ + output_stride_) + kTile * kTile * tiles_across_ * width_, kLineWords)),
        scratch_offset_(reserve_scratch(binding, problem.threads * thread_words_)) {
    pack(problem);
  }

  void operator()(const Operands& operands) const {
    requantization_.prepare(operands, layout_);
    operands.pool.parallel_for(blocks_ * shares_, [&](int64_t task, int worker) {
      int32_t* inputs = reinterpret_cast<int32_t*>(operands.scratch + scratch_offset_) + worker * thread_words_;
      int32_t* outputs = inputs + kPoints * input_stride_;
      const int64_t first = rows_ * (task / shares_) / blocks_;
      const int64_t rows = rows_ * (task / shares_ + 1) / blocks_ - first;
      for (int64_t row = 0; row < rows; ++row) {
        transform_row(operands, first + row, inputs + row * tiles_across_ * words_);
      }
      const int64_t panels = std::ssize(layout_.panels);
      for (int64_t index = panels * (task % shares_) / shares_; index < panels * (task % shares_ + 1) / shares_;
           ++index) {
        multiply(layout_.panels[index], inputs, rows * tiles_across_, outputs);
        for (int64_t row = 0; row < rows; ++row) {
          finish_row(operands, layout_.panels[index], first + row, outputs + row * tiles_across_ * width_,
                     outputs + kPoints * output_stride_);
        }
      }
    });
  }

 private:
  // Each panel is [point][pair of channels][columns rounded up to whole vectors].
  void pack(const Problem& problem) {
    const Filters filters(problem);
    const std::string name = fmt::format("integer tiles {} {}", products_->lanes, filters.zeros_as_text());
    const int64_t count = 2 * kPoints * words_ * layout_.slots;
    weights_ = problem.weights.pack<int16_t>(problem.input(kWeightsInput), name, count, [&](int16_t* target) {
      problem.weights.pool().parallel_for(std::ssize(layout_.panels), [&](int64_t index, int) {
        const Panel& panel = layout_.panels[index];
        const int64_t width = round_up(panel.columns, products_->lanes);
        const int64_t stride = 2 * words_ * width;
        int16_t* points = target + 2 * kPoints * words_ * panel.slot;
        if (width > panel.columns) std::fill_n(points, kPoints * stride, 0);
        for (int64_t channel = 0; channel < shape_.input_channels; ++channel) {
          for (int64_t n = 0; n < panel.columns; ++n) {
            filters.transform(panel.column + n, channel, points + (channel / 2 * width + n) * 2 + channel % 2, stride);
          }
        }
      });
    });
  }

  void transform_row(const Operands& operands, int64_t row, int32_t* points) const {
    const int64_t pitch = operands.inputs[0].pitch;
    const uint8_t* image =
        operands.input<uint8_t>(0) + row / tiles_down_ * shape_.height.input * shape_.width.input * pitch;
    kernels::IntegerTileInput job{
        .channels = shape_.input_channels,
        .flip = flip_,
        .zero = static_cast<int16_t>((has_zero_ ? *operands.input<uint8_t>(kInputZero) : 0) ^ flip_),
        .point_stride = 2 * input_stride_};
    const int64_t top = row % tiles_down_ * kTile - shape_.height.pad;
    for (int64_t tile = 0; tile < tiles_across_; ++tile) {
      const int64_t left = tile * kTile - shape_.width.pad;
      for (int64_t y = top; y < top + kSide; ++y) {
        const int64_t end = y >= 0 && y < shape_.height.input ? shape_.width.input : 0;
        for (int64_t x = left; x < left + kSide; ++x) {
          job.pixels[y - top][x - left] = x >= 0 && x < end ? image + (y * shape_.width.input + x) * pitch : nullptr;
        }
      }
      job.points = reinterpret_cast<int16_t*>(points + tile * words_);
      transforms_->transform_input(job);
    }
  }

  void multiply(const Panel& panel, const int32_t* inputs, int64_t tiles, int32_t* outputs) const {
    static constexpr int32_t kZeros[4 * kAlignment / sizeof(int32_t)] = {};
    static constexpr int64_t kOneSegment = 0;
    const int64_t width = round_up(panel.columns, products_->lanes);
    kernels::IntegerPanel product{
        .rows = {.pitch = 4 * words_, .segments = &kOneSegment, .segment_count = 1, .count = tiles},
        .segment_words = words_,
        .weights = reinterpret_cast<const int32_t*>(weights_.get()) + kPoints * words_ * panel.slot,
        .initial = kZeros,
        .columns = width,
        .prefetch_bytes = 4 * words_ * width,
        .epilogue = {.output_pitch = width_}};
    for (int64_t point = 0; point < kPoints; ++point, product.weights += words_ * width) {
      product.rows.data = reinterpret_cast<const uint8_t*>(inputs + point * input_stride_);
      product.epilogue.output = outputs + point * output_stride_;
      products_->widened.multiply(product);
    }
  }

  void finish_row(const Operands& operands, const Panel& panel, int64_t row, const int32_t* points,
                  int32_t* sums) const {
    transforms_->transform_output({points, output_stride_, tiles_across_, panel.columns, width_, sums});
    const int64_t top = row % tiles_down_ * kTile;
    for (int64_t y = top; y < std::min(top + kTile, shape_.height.output); ++y) {
      const int64_t pixel = (row / tiles_down_ * shape_.height.output + y) * shape_.width.output;
      products_->finish({.columns = panel.columns, .epilogue = requantization_.at(operands, panel, pixel)},
                        sums + (y - top) * kTile * tiles_across_ * width_, 0, shape_.width.output);
      requantization_.activate(operands, panel, pixel, shape_.width.output);
    }
  }

  ConvShape shape_;
  const kernels::IntegerProductKernels* products_;
  const kernels::IntegerWinogradKernels* transforms_;
  IntegerPanels layout_;
  Requantization requantization_;
  bool has_zero_;
  uint8_t flip_;
  int64_t words_;  // of a pixel's channels
  int64_t width_;  // of the widest panel
  int64_t tiles_down_;
  int64_t tiles_across_;
  int64_t rows_;  // of tiles, in the whole batch
  int64_t blocks_;
  int64_t shares_;
  int64_t input_stride_;  // from point to point, in words
  int64_t output_stride_;
  int64_t thread_words_;
  size_t scratch_offset_;
  std::shared_ptr<const int16_t> weights_;
};

}  // namespace

bool suits_integer_winograd(const Problem& problem, const ConvShape& shape) {
  const auto& kernels = kernels::kernels_for<kernels::IntegerProductKernels>(problem.isa);
  const Form form = kernels.dense(false).form;
  const auto fits = [](const ConvAxis& axis) { return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1; };
  const int64_t tiles = shape.batch * divide_up(shape.height.output, kTile) * divide_up(shape.width.output, kTile);
  if ((form != Form::widened && form != Form::byte_pairs) || shape.groups != 1 || shape.depth.input != 1 ||
      !shape.depth.is_pointwise() || !fits(shape.height) || !fits(shape.width) || tiles < kFewestTiles ||
      2 * tiles * kPoints > shape.output_pixels() * kTaps || shape.input_channels < kFewestChannels ||
      shape.input_channels % (2 * kernels.lanes) != 0) {
    return false;
  }
  const Filters filters(problem);
  for (int64_t column = 0; column < shape.output_channels; ++column) {
    if (!filters.stays_exact(column)) return false;
  }
  return true;
}

Binding bind_integer_winograd(const Problem& problem, const ConvShape& shape) {
  Binding binding{.note = "Winograd tiles of 4x4",
                  .packed_inputs = operand_bit(kWeightsInput) | operand_bit(kWeightZeros),
                  .pitched_inputs = operand_bit(0)};
  binding.run = IntegerWinograd(problem, shape, binding);
  return binding;
}

}  // namespace jumar::cpu
