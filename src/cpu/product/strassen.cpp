// Large jumar.Linear products with seven eighths of the multiplications (kernels/gemm/strassen.h). The weights are
// packed as for the plain product, and their differences are taken while they are in the cache: stored, those would
// take 1.75 times the memory.
//
// A result's rounding error follows the longer of two rows of the input, and of two columns of the weights. A pair of
// rows for which that is too much (guard/weight_survey.h) gets the plain product.
#include "kernels/gemm/strassen.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "base/memory.h"
#include "cpu/guard/weight_survey.h"
#include "cpu/product/blocked_product.h"
#include "cpu/product/linear.h"
#include "cpu/product/packed_weights.h"
#include "cpu/product/paired_product.h"
#include "cpu/streaming.h"
#include "cpu/units.h"
#include "kernels/dispatch.h"
#include "kernels/magnitude/magnitude.h"
#include "ops/fused/epilogue.h"

namespace jumar::cpu {
namespace {

using kernels::kStrassenProducts;
using Panel = BlockedProduct::Panel;

// In a smaller product, the sums take what is saved.
constexpr int64_t kSmallestSide = 384;
// The weights are fetched and subtracted anew for each block of rows.
constexpr int64_t kBlockPairs = 192;
// Fewer pairs of rows than this are not worth a task's subtractions.
constexpr int64_t kFewestTaskPairs = 24;
// A difference of weights of this size stays in L1.
constexpr int64_t kQuarterBytes = int64_t{24} * 1024;

class Strassen {
 public:
  Strassen(const Problem& problem, BlockedProduct plain, int64_t rows, bool transposed,
           std::shared_ptr<const WeightSurvey> survey, Binding& binding)
      : plain_(std::move(plain)),
        survey_(std::move(survey)),
        magnitudes_(&kernels::kernels_for<kernels::MagnitudeKernels>(problem.isa)),
        gemm_(&kernels::kernels_for<kernels::GemmKernels>(problem.isa)),
        sums_(&kernels::kernels_for<kernels::StrassenKernels>(problem.isa)),
        weights_(packed_matrix(problem, plain_, transposed, binding)),
        epilogue_(problem),
        rows_(rows),
        width_(plain_.panels()[0].width),
        block_pairs_(divide_up(divide_up(rows, 2), divide_up(rows, 2 * kBlockPairs))) {
    const int64_t half = plain_.depth() / 2;
    slice_half_ = round_up(divide_up(half, divide_up(half * width_ * kFloatBytes, kQuarterBytes)), kLine);
    // Odd numbers of cache lines, or the seven would share a cache set.
    factor_stride_ = (block_pairs_ * slice_half_ / kLine | 1) * kLine;
    product_stride_ = (divide_up(block_pairs_ * width_, kLine) | 1) * kLine;
    worker_floats_ = slice_half_ * width_ + kStrassenProducts * product_stride_;
    factors_offset_ = reserve_scratch(binding, divide_up(half, slice_half_) * kStrassenProducts * factor_stride_);
    workers_offset_ = reserve_scratch(binding, problem.threads * worker_floats_);
    // Where the columns alone would leave threads idle, the rows are cut too.
    const int64_t threads = problem.threads;
    if (column_parts() < 4 * threads) {
      row_parts_ = std::min(threads / std::gcd(column_parts(), threads), block_pairs_ / kFewestTaskPairs);
    }
    binding.note = fmt::format("blocks of {}x{}x{}", std::min(2 * block_pairs_, rows), 2 * width_, 2 * slice_half_);
  }

  void operator()(const Operands& operands) const {
    const ProductOperands product{.a = operands.input(0),
                                  .a_pitch = operands.inputs[0].pitch,
                                  .packed = weights_.get(operands),
                                  .c = operands.output(0),
                                  .c_pitch = operands.outputs[0].pitch,
                                  .epilogue = epilogue_.bind(operands)};
    for (int64_t row = 0; row < rows_; row += 2 * block_pairs_) {
      bool is_plain[kBlockPairs] = {};
      const Block block{row, std::min(2 * block_pairs_, rows_ - row), scratch_at(operands, factors_offset_), is_plain};
      operands.pool.parallel_ranges(block.pairs(), grain_for(4 * plain_.depth()), [&](int64_t begin, int64_t end) {
        for (int64_t pair = begin; pair < end; ++pair) is_plain[pair] = !split(product, block, pair);
      });
      // Pair by pair, the plain product is slow.
      const bool is_all_plain = std::count(is_plain, is_plain + block.pairs(), true) > block.pairs() / 16;
      const int64_t parts = std::min(row_parts_, block.pairs());
      operands.pool.parallel_for(parts * column_parts(), [&](int64_t task, int worker) {
        const std::span<const Panel, 2> panels(&plain_.panels()[task % column_parts() * 2], 2);
        const Block part = part_of(block, task / column_parts(), parts);
        if (is_all_plain) {
          for (const Panel& panel : panels) plain_.run_panel(product, panel, part.first_row, part.rows);
          return;
        }
        float* products = scratch_at(operands, workers_offset_) + worker * worker_floats_;
        multiply(product.packed + panels[0].packed_offset, part, products);
        join(product, part, panels, products);
      });
    }
  }

 private:
  struct Block {
    int64_t first_row;
    int64_t rows;
    float* factors;        // [slice][product][pair][half of the slice]
    const bool* is_plain;  // for each pair

    int64_t pairs() const { return divide_up(rows, 2); }
  };

  int64_t column_parts() const { return std::ssize(plain_.panels()) / 2; }

  Block part_of(const Block& block, int64_t index, int64_t parts) const {
    const int64_t begin = block.pairs() * index / parts;
    const int64_t end = block.pairs() * (index + 1) / parts;
    return {block.first_row + 2 * begin, std::min(2 * end, block.rows) - 2 * begin, block.factors + begin * slice_half_,
            block.is_plain + begin};
  }

  int64_t half_at(int64_t k) const { return std::min(slice_half_, (plain_.depth() - k) / 2); }

  // Tells whether both rows keep their mass. A last, single row is paired with itself.
  bool split(const ProductOperands& product, const Block& block, int64_t pair) const {
    const float* even = product.a + (block.first_row + 2 * pair) * product.a_pitch;
    const float* odd = 2 * pair + 1 < block.rows ? even + product.a_pitch : even;
    float* factors = block.factors + pair * slice_half_;
    for (int64_t k = 0; k < plain_.depth(); k += 2 * slice_half_, factors += kStrassenProducts * factor_stride_) {
      sums_->split(even + k, odd + k, half_at(k), factors, factor_stride_);
    }
    float masses[2];
    float energies[2];
    for (const int row : {0, 1}) {
      magnitudes_->measure_row(row == 0 ? even : odd, survey_->scales.data(), survey_->trusted_scales.data(),
                               plain_.depth(), masses[row], energies[row]);
    }
    const float energy = energies[0] + energies[1];
    const float least = std::isfinite(energy) ? kLeastMass * std::sqrt(energy) : NAN;
    return magnitudes_->first_thin({masses, energies, 1, 1, 2, survey_->gaps, std::array{least, least}.data()}, 0) == 2;
  }

  void multiply(const float* weights, const Block& block, float* products) const {
    float* const difference = products + kStrassenProducts * product_stride_;
    const int64_t panel_floats = plain_.depth() * width_;
    const float* factors = block.factors;
    for (int64_t k = 0; k < plain_.depth(); k += 2 * slice_half_, factors += kStrassenProducts * factor_stride_) {
      const int64_t quarter = half_at(k) * width_;
      const float* b11 = weights + k * width_;
      const float* b21 = b11 + quarter;
      const float* b12 = b11 + panel_floats;
      const float* b22 = b12 + quarter;
      const float* next = k + 2 * slice_half_ < plain_.depth() ? b21 + quarter : b22 + quarter;
      const auto times = [&](int index, const float* b, const float* ahead = nullptr) {
        float* c = products + index * product_stride_;
        gemm_->multiply({.a = factors + index * factor_stride_,
                         .a_pitch = slice_half_,
                         .segment_length = half_at(k),
                         .b = b,
                         .c = c,
                         .c_pitch = width_,
                         .rows = block.pairs(),
                         .columns = width_,
                         .addend = k > 0 ? c : nullptr,
                         .addend_pitch = width_,
                         .prefetch = ahead,
                         .prefetch_bytes = ahead != nullptr ? quarter * kFloatBytes : 0,
                         .fetches_rows = true});
      };
      const auto minus = [&](const float* from, const float* what) {
        sums_->subtract(from, what, quarter, difference);
        return difference;
      };
      // Each quarter of the weights is fetched during the product before its first use.
      times(0, b11, b12);
      times(4, minus(b12, b11), b22);
      times(5, minus(b22, difference), b21);
      times(3, minus(b21, difference));
      times(1, b21);
      times(6, minus(b22, b12));
      times(2, b22, next);
    }
  }

  void join(const ProductOperands& product, const Block& block, std::span<const Panel, 2> panels,
            const float* products) const {
    const Epilogue::Bound& epilogue = product.epilogue;
    const int64_t column = panels[0].column;
    for (int64_t pair = 0; pair < block.pairs();) {
      const bool is_plain = block.is_plain[pair];
      const int64_t end = std::find(block.is_plain + pair, block.is_plain + block.pairs(), !is_plain) - block.is_plain;
      const int64_t row = block.first_row + 2 * pair;
      const int64_t rows = std::min(2 * end, block.rows) - 2 * pair;
      if (is_plain) {
        for (const Panel& panel : panels) plain_.run_panel(product, panel, row, rows);
      } else {
        float* c = product.c + row * product.c_pitch + column;
        sums_->join({.products = products + pair * width_,
                     .product_stride = product_stride_,
                     .width = width_,
                     .rows = rows,
                     .c = c,
                     .c_pitch = product.c_pitch,
                     .bias = epilogue.bias_at(column),
                     .addend = epilogue.residual_at(row, column),
                     .addend_pitch = epilogue.residual_pitch,
                     .low = epilogue.clamp.alpha,
                     .high = epilogue.clamp.beta});
        epilogue.activate({c, rows, 2 * width_, product.c_pitch}, column);
      }
      pair = end;
    }
  }

  BlockedProduct plain_;
  std::shared_ptr<const WeightSurvey> survey_;
  const kernels::MagnitudeKernels* magnitudes_;
  const kernels::GemmKernels* gemm_;
  const kernels::StrassenKernels* sums_;
  PackedWeights weights_;
  Epilogue epilogue_;
  int64_t rows_;
  int64_t width_;
  int64_t block_pairs_;
  int64_t row_parts_ = 1;
  int64_t slice_half_;
  int64_t factor_stride_;
  int64_t product_stride_;
  int64_t worker_floats_;  // the seven products, then a difference of weights
  size_t factors_offset_;
  size_t workers_offset_;
};

Binding bind_strassen(const Problem& problem) {
  const int64_t depth = problem.input(0).dim(-1);
  const int64_t columns = problem.output(0).dim(-1);
  const int64_t rows = problem.output(0).count() / columns;
  if (rows < kFewestStrassenRows || std::min(depth, columns) < kSmallestSide)
    return decline("the product is too small");
  // Its tasks are large, and each reads 7/4 of its rows.
  if (problem.threads > 4 && rows < 2 * kFewestTaskPairs * problem.threads)
    return decline("it has too few rows for the team");
  const auto& gemm = kernels::kernels_for<kernels::GemmKernels>(problem.isa);
  if (columns % (2 * gemm.panel_vectors * gemm.lanes) != 0 || depth % (2 * kLine) != 0) {
    return decline("the weights have no even halves");
  }
  const Tensor& weights = problem.input(kWeightsInput);
  if (!weights.has_data()) return decline("the weights are not constant");
  const bool transposed = problem.attributes().flag("transB");
  if (problem.variant.empty() && pairs_well(problem, {rows, columns, depth}, transposed)) {
    return decline("the paired product saves more");
  }
  auto survey = survey_of(problem, {weights.values<float>().data(), columns, depth, 1, !transposed},
                          gemm.panel_vectors * gemm.lanes);
  if (!survey->is_dense) return decline(kNotDense);
  Binding binding{.pitched_inputs = operand_bit(0)};
  Epilogue::describe(binding);
  binding.run = Strassen(problem, {{rows, columns, depth}, problem.isa, problem.threads}, rows, transposed,
                         std::move(survey), binding);
  return binding;
}

constexpr std::string_view kStrassenTests[] = {
    "jumar.Linear f32[97,384] const:f32[384,384] const:f32[384] f32[97,384] activation=Clip alpha=0.0 beta=9.0",
    "jumar.Linear f32[96,800] const:f32[384,800] _ _ const:f32[384] transB=1 activation=PRelu",
};
constexpr std::string_view kStrassenBenchmarks[] = {
    "jumar.Linear f32[128,384] const:f32[384,1536] const:f32[1536]",
    "jumar.Linear f32[197,3072] const:f32[3072,768] const:f32[768]",
};

const CandidateRegistration kStrassenRow({.name = "linear_strassen",
                                          .operators = "jumar.Linear",
                                          .tier = Tier::tuned,
                                          .priority = 1,
                                          .bind = bind_strassen,
                                          .tests = kStrassenTests,
                                          .benchmarks = kStrassenBenchmarks,
                                          .tolerance = 5e-6,
                                          .variants = linear_variants});

}  // namespace
}  // namespace jumar::cpu
