#include "backends/cpu/product/paired_product.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "backends/cpu/streaming.h"
#include "base/memory.h"
#include "kernels/dispatch.h"

namespace jumar::cpu {
namespace {

using kernels::kTermsPerStep;

constexpr int64_t kFloatBytes = sizeof(float);
constexpr int64_t kLine = kAlignment / kFloatBytes;
// As in BlockedProduct: weights beyond L2 are fetched anew for each block of rows.
constexpr int64_t kFewRows = 84;
constexpr int64_t kManyRows = 266;

// From Zen 4 on, two adders work beside the two FMA units at full rate. Intel's share their ports.
bool has_spare_adders(Isa isa) {
#ifdef __x86_64__
  return isa == Isa::avx512 && __builtin_cpu_is("amd");
#else
  static_cast<void>(isa);
  return false;
#endif
}

// The paired product's error follows the largest inputs of a row, whichever weights they meet. Where most weights are
// next to zero, as in a bank of filters, a result may be far smaller than those and would drown.
bool is_dense(std::span<const float> weights) {
  constexpr size_t kSamples = 512;
  // A prime, so that the samples follow no row or column.
  constexpr size_t kSampleStride = 1'000'003;
  float samples[kSamples];
  for (size_t i = 0; i < kSamples; ++i) samples[i] = std::abs(weights[i * kSampleStride % weights.size()]);
  if (!std::ranges::all_of(samples, [](float sample) { return std::isfinite(sample); })) return false;
  std::ranges::sort(samples);
  return samples[kSamples / 4] > samples[kSamples - kSamples / 64] / 256;
}

}  // namespace

bool pairs_well(const PairedShape& shape, const Tensor& weights, Isa isa) {
  // With fewer rows the weights' way from memory is the limit, and with less of the others the work around the sums.
  const bool is_large = shape.rows >= PairedProduct::kFewestRows && shape.columns >= 96 && shape.depth >= 96;
  return has_spare_adders(isa) && is_large && weights.has_data() && is_dense(weights.values<float>());
}

PairedProduct::PairedProduct(const PairedShape& shape, Isa isa, int threads)
    : gemm_(&kernels::kernels_for<kernels::GemmKernels>(isa)),
      kernels_(&kernels::kernels_for<kernels::PairedKernels>(isa)),
      shape_(shape),
      threads_(threads),
      steps_(divide_up(shape.depth, kTermsPerStep)),
      // An odd number of cache lines, so that the rows of a tile do not share a cache set.
      pitch_((divide_up(round_up(steps_, kernels_->lanes) * kTermsPerStep, kLine) | 1) * kLine),
      packed_count_(round_up(shape.depth, kLine)) {
  const int64_t lanes = kernels_->lanes;
  const int64_t vectors = divide_up(shape.columns, lanes);
  const int64_t count = divide_up(vectors, kernels_->panel_vectors);
  for (int64_t index = 0; index < count; ++index) {
    const int64_t begin = divide_up(vectors * index, count) * lanes;
    const int64_t width = divide_up(vectors * (index + 1), count) * lanes - begin;
    panels_.push_back({begin, std::min(width, shape.columns - begin), width, packed_count_, packed_count_ + 2 * width});
    packed_count_ += (2 + steps_ * kTermsPerStep) * width;
  }

  // The slice in use and the one being prefetched take half of L2.
  const int64_t level2 = cache_sizes().level2;
  const int64_t longest = std::max(lanes, level2 / 4 / (kTermsPerStep * panels_[0].width * kFloatBytes));
  slice_steps_ = round_up(divide_up(steps_, divide_up(steps_, longest)), lanes);

  blocks_ = divide_up(shape.rows, packed_count_ * kFloatBytes <= level2 / 2 ? kFewRows : kManyRows);
  // Blocks of their own are best for the threads, if they get equally many without a block becoming small.
  const int64_t even_blocks = round_up(blocks_, threads);
  shares_blocks_ = threads > 1 && blocks_ < threads && count >= threads;
  if (!shares_blocks_)
    blocks_ = std::clamp<int64_t>(shape.rows / (kernels_->fewest_rows + kernels_->tile_rows), 1, even_blocks);
  const int64_t block_rows = divide_up(shape.rows, blocks_) + kernels_->tile_rows;
  block_floats_ = block_rows * pitch_ + round_up(2 * block_rows, kLine);
}

int64_t PairedProduct::scratch_count() const { return block_floats_ * (shares_blocks_ ? 1 : threads_); }

std::string PairedProduct::layout() const {
  return fmt::format("paired {} {}x{}", kernels_->lanes, shape_.depth, shape_.columns);
}

std::string PairedProduct::note() const {
  return fmt::format("paired, blocks of {}x{}x{}", divide_up(shape_.rows, blocks_), panels_[0].width,
                     std::min(slice_steps_ * kTermsPerStep, shape_.depth));
}

std::vector<float> PairedProduct::row_lengths(const kernels::StridedMatrix& source, const float* packed,
                                              ThreadPool& pool) const {
  std::vector<float> lengths(shape_.depth);
  pool.parallel_ranges(shape_.depth, kLine, [&](int64_t begin, int64_t end) {
    for (const Panel& panel : panels_) {
      kernels_->add_squares(packed + panel.weights_offset + begin * panel.width, end - begin, panel.width,
                            &lengths[begin]);
    }
    for (int64_t k = begin; k < end; ++k) {
      double sum = lengths[k];
      if (!(sum > 0x1p-80 && sum < 0x1p120)) {
        sum = 0;
        for (int64_t n = 0; n < shape_.columns; ++n) {
          const double weight = source.data[k * source.depth_stride + n * source.column_stride];
          if (std::isfinite(weight)) sum += weight * weight;
        }
      }
      lengths[k] = static_cast<float>(std::clamp(std::sqrt(sum), 0x1p-100, 0x1p100));
    }
  });
  return lengths;
}

void PairedProduct::pack(const kernels::StridedMatrix& source, float* packed, ThreadPool& pool) const {
  pool.parallel_for(std::ssize(panels_), [&](int64_t index, int) {
    const Panel& panel = panels_[index];
    gemm_->pack({source.data + panel.column * source.column_stride, source.depth_stride, source.column_stride},
                shape_.depth, panel.columns, packed + panel.weights_offset);
  });
  const std::vector<float> lengths = row_lengths(source, packed, pool);
  float* const factors = packed;
  for (int64_t k = 0; k < shape_.depth; ++k) {
    // A scrambled sign, so that the two of a pair agree half of the time.
    const bool is_negative = std::popcount(static_cast<uint32_t>(k) * 0x9E3779B9U) % 2 != 0;
    factors[k] = is_negative ? -lengths[k] : lengths[k];
  }
  pool.parallel_for(std::ssize(panels_), [&](int64_t index, int) {
    const Panel& panel = panels_[index];
    kernels_->prepare_panel(packed + panel.weights_offset, factors, shape_.depth, panel.width,
                            packed + panel.lines_offset);
  });
}

PairedProduct::Rows PairedProduct::block(int64_t index, float* scratch) const {
  // Whole tiles, but for the last block.
  const auto start = [&](int64_t at) {
    return at == blocks_ ? shape_.rows : shape_.rows * at / blocks_ / kernels_->tile_rows * kernels_->tile_rows;
  };
  const int64_t count = start(index + 1) - start(index);
  return {start(index), count, scratch, reinterpret_cast<kernels::PairedLine*>(scratch + count * pitch_)};
}

void PairedProduct::prepare(const ProductOperands& operands, const Rows& rows, int64_t begin, int64_t end) const {
  for (int64_t index = begin; index < end; ++index) {
    const int64_t row = operands.a_rows != nullptr ? operands.a_rows[rows.first + index] : rows.first + index;
    rows.lines[index] = kernels_->prepare_row(operands.a + row * operands.a_pitch, operands.packed, shape_.depth,
                                              rows.data + index * pitch_);
  }
}

void PairedProduct::multiply(const ProductOperands& operands, const Rows& rows, const Panel& panel) const {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const Epilogue::Bound& epilogue = operands.epilogue;
  float* const c = operands.c + rows.first * operands.c_pitch + panel.column;
  for (int64_t step = 0; step < steps_; step += slice_steps_) {
    const int64_t steps = std::min(slice_steps_, steps_ - step);
    const bool is_first = step == 0;
    const bool is_last = step + steps == steps_;
    const float* weights = operands.packed + panel.weights_offset + step * kTermsPerStep * panel.width;
    kernels_->multiply(
        {.a = rows.data + step * kTermsPerStep,
         .a_pitch = pitch_,
         .a_lines = rows.lines,
         .b = weights,
         .b_lines = operands.packed + panel.lines_offset,
         .steps = steps,
         .subtracts_excess = is_first,
         .c = c,
         .c_pitch = operands.c_pitch,
         .rows = rows.count,
         .columns = panel.columns,
         .bias = is_first ? epilogue.bias_at(panel.column) : nullptr,
         .addend = is_first ? epilogue.residual_at(rows.first, panel.column) : c,
         .addend_pitch = is_first ? epilogue.residual_pitch : operands.c_pitch,
         .low = is_last ? epilogue.clamp.alpha : -kInfinity,
         .high = is_last ? epilogue.clamp.beta : kInfinity,
         .prefetch = weights + steps * kTermsPerStep * panel.width,
         .prefetch_bytes = (std::min(slice_steps_, steps_) * kTermsPerStep + 2) * panel.width * kFloatBytes});
  }
  epilogue.activate({c, rows.count, panel.columns, operands.c_pitch}, panel.column);
}

void PairedProduct::run(const ProductOperands& operands, float* scratch, ThreadPool& pool) const {
  if (!shares_blocks_) {
    return pool.parallel_for(blocks_, [&](int64_t index, int worker) {
      const Rows rows = block(index, scratch + worker * block_floats_);
      prepare(operands, rows, 0, rows.count);
      for (const Panel& panel : panels_) multiply(operands, rows, panel);
    });
  }
  for (int64_t index = 0; index < blocks_; ++index) {
    const Rows rows = block(index, scratch);
    pool.parallel_ranges(rows.count, grain_for(shape_.depth),
                         [&](int64_t begin, int64_t end) { prepare(operands, rows, begin, end); });
    pool.parallel_for(std::ssize(panels_), [&](int64_t panel, int) { multiply(operands, rows, panels_[panel]); });
  }
}

}  // namespace jumar::cpu
