// jumar.Attention. A task takes some queries of one matrix. For each block of keys it packs K and V once, and then
// takes a tile of queries through both products and the softmax between them. So the scores never leave the cache, and
// the memory does not grow with the sequence.
#include "kernels/attention/attention.h"

#include <algorithm>
#include <utility>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "cpu/product/packed_weights.h"
#include "cpu/units.h"
#include "kernels/dispatch.h"
#include "kernels/gemm/gemm.h"
#include "ops/fused/attention.h"

namespace jumar::cpu {
namespace {

using kernels::Block;

// A tile of scores takes at most 24 KiB, so that it stays in L1. Its rows are a multiple of every register tile's.
constexpr int64_t kTileQueries = 24;
constexpr int64_t kBlockKeys = 256;
// Packing a block of keys costs about as much as four queries do, which this many make small.
constexpr int64_t kTaskQueries = 384;
constexpr int64_t kMostDotQueries = 2;
// Below this many multiplications, a second thread costs more than it saves.
constexpr int64_t kThreadedWork = int64_t{1} << 17;

// The size of the fewest equal parts that are at most `most`, rounded up to `multiple`.
int64_t even_part(int64_t total, int64_t most, int64_t multiple) {
  return round_up(divide_up(total, divide_up(total, most)), multiple);
}

template <typename Element>
kernels::Strided<Element> corner(Element* matrix, const MatrixView& view, int64_t row, int64_t column) {
  return {matrix + row * view.row_stride + column * view.column_stride, view.row_stride, view.column_stride};
}

Block rows_of(const Block& block, int64_t first, int64_t count) {
  return {block.data + first * block.pitch, count, block.columns, block.pitch};
}

class Attention {
 public:
  Attention(const Problem& problem, Binding& binding)
      : form_(AttentionForm::read(problem.attributes())),
        gemm_(&kernels::kernels_for<kernels::GemmKernels>(problem.isa)),
        kernels_(&kernels::kernels_for<kernels::AttentionKernels>(problem.isa)),
        block_keys_(even_part(form_.keys, kBlockKeys, kLine)),
        query_pitch_(round_up(form_.depth, kLine)),
        value_pitch_(round_up(form_.value_depth, kLine)) {
    const int64_t scores = form_.matrices * form_.queries * form_.keys;
    is_threaded_ = problem.threads > 1 && scores >= kThreadedWork / (form_.depth + form_.value_depth);
    // With few matrices, their queries are cut finer, so that the threads end together.
    const bool shares_evenly = !is_threaded_ || form_.matrices % problem.threads == 0;
    const int64_t parts = shares_evenly ? 1 : divide_up(4 * problem.threads, form_.matrices);
    const int64_t most = std::clamp(divide_up(form_.queries, parts), kTileQueries, kTaskQueries);
    task_queries_ = even_part(form_.queries, most, 1);
    worker_floats_ = (task_queries_ + block_keys_) * (query_pitch_ + value_pitch_) + kTileQueries * block_keys_ +
                     round_up(2 * task_queries_, kLine);
    reserve_scratch(binding, worker_floats_ * (is_threaded_ ? problem.threads : 1));
    binding.note = fmt::format("{} queries by {} keys", task_queries_, std::min(block_keys_, form_.keys));
  }

  void operator()(const Operands& operands) const {
    const int64_t parts = divide_up(form_.queries, task_queries_);
    const auto task = [&](int64_t index, int worker) {
      attend(operands, index / parts, index % parts * task_queries_, scratch_at(operands, 0) + worker * worker_floats_);
    };
    if (is_threaded_) return operands.pool.parallel_for(form_.matrices * parts, task);
    for (int64_t index = 0; index < form_.matrices * parts; ++index) task(index, 0);
  }

 private:
  // Calls visit(first, count) for panels of about the same width.
  template <typename Visit>
  void for_each_panel(int64_t columns, const Visit& visit) const {
    const int64_t vectors = divide_up(columns, gemm_->lanes);
    const int64_t panels = divide_up(vectors, gemm_->panel_vectors);
    const int64_t narrow = vectors / panels;
    const int64_t wide_panels = vectors % panels;
    for (int64_t index = 0, first = 0; index < panels; ++index) {
      const int64_t width = (narrow + (index < wide_panels ? 1 : 0)) * gemm_->lanes;
      visit(first, std::min(width, columns - first));
      first += width;
    }
  }

  void pack(kernels::Strided<const float> source, int64_t depth, int64_t columns, float* packed) const {
    for_each_panel(columns, [&](int64_t first, int64_t count) {
      gemm_->pack({source.data + first * source.column_stride, source.row_stride, source.column_stride}, depth, count,
                  packed + first * depth);
    });
  }

  // c = a * packed, or c += a * packed. It writes whole vectors, for which the rows of `c` have room.
  void multiply(const Block& a, const float* packed, const Block& c, bool accumulates) const {
    for_each_panel(round_up(c.columns, gemm_->lanes), [&](int64_t first, int64_t count) {
      gemm_->multiply({.a = a.data,
                       .a_pitch = a.pitch,
                       .segment_length = a.columns,
                       .b = packed + first * a.columns,
                       .c = c.data + first,
                       .c_pitch = c.pitch,
                       .rows = c.rows,
                       .columns = count,
                       .addend = accumulates ? c.data + first : nullptr,
                       .addend_pitch = c.pitch});
    });
  }

  // With the keys where they lie.
  void multiply_by_dots(const Block& queries, kernels::Strided<const float> keys, const Block& scores) const {
    for (int64_t row = 0; row < queries.rows; ++row) {
      float* const line = scores.data + row * scores.pitch;
      std::fill(line + scores.columns, line + round_up(scores.columns, gemm_->lanes), 0.0F);
      gemm_->multiply_by_dots({.a = keys.data,
                               .a_pitch = keys.column_stride,
                               .segment_length = queries.columns,
                               .b = queries.data + row * queries.pitch,
                               .c = line,
                               .c_pitch = 1,
                               .rows = scores.columns,
                               .columns = 1});
    }
  }

  void apply_masks(const Operands& operands, int64_t matrix, int64_t query, int64_t key, const Block& scores) const {
    size_t input = AttentionForm::kFirstMaskInput;
    for (const auto& [kind, value, view] : form_.masks) {
      if (kind == AttentionMask::Kind::add) {
        kernels_->add_mask(corner(operands.input(input++) + view.start(matrix), view, query, key), value, scores);
      } else {
        kernels_->fill(corner(operands.input<uint8_t>(input++) + view.start(matrix), view, query, key),
                       kind == AttentionMask::Kind::fill_where_true, value, scores);
      }
    }
  }

  void attend(const Operands& operands, int64_t matrix, int64_t first_query, float* scratch) const {
    const auto take = [&](int64_t count) { return std::exchange(scratch, scratch + count); };
    const int64_t rows = std::min(task_queries_, form_.queries - first_query);
    const Block queries{take(rows * query_pitch_), rows, form_.depth, query_pitch_};
    const Block weighted{take(rows * value_pitch_), rows, form_.value_depth, value_pitch_};
    float* const packed_keys = take(block_keys_ * query_pitch_);
    float* const packed_values = take(block_keys_ * value_pitch_);
    float* const tile = take(kTileQueries * block_keys_);
    float* const peaks = take(rows);
    float* const sums = take(rows);
    const float* const query_matrix = operands.input(0) + form_.query.start(matrix);
    const float* const key_matrix = operands.input(1) + form_.key.start(matrix);
    const float* const value_matrix = operands.input(2) + form_.value.start(matrix);
    float* const output_matrix = operands.output(0) + form_.output.start(matrix);
    const int64_t tile_rows = std::min(kTileQueries, even_part(rows, kTileQueries, gemm_->tile_rows));
    const bool takes_dots = rows <= kMostDotQueries && form_.key.row_stride == 1;
    const bool are_values_packed = form_.value_depth == gemm_->panel_vectors * gemm_->lanes &&
                                   form_.value.row_stride == form_.value_depth && form_.value.column_stride == 1;

    for (int64_t key = 0; key < form_.keys; key += block_keys_) {
      const int64_t keys = std::min(block_keys_, form_.keys - key);
      const kernels::Strided<const float> own_keys = corner(key_matrix, form_.key, 0, key);
      const kernels::Strided<const float> values = corner(value_matrix, form_.value, key, 0);
      if (!takes_dots) pack(own_keys, form_.depth, keys, packed_keys);
      if (!are_values_packed) pack(values, keys, form_.value_depth, packed_values);
      for (int64_t row = 0; row < rows; row += tile_rows) {
        const int64_t query = first_query + row;
        const Block scores{tile, std::min(tile_rows, rows - row), keys, block_keys_};
        const Block own_queries = rows_of(queries, row, scores.rows);
        const kernels::RunningSoftmax running{peaks + row, sums + row, rows_of(weighted, row, scores.rows)};
        if (key == 0) kernels_->gather(corner(query_matrix, form_.query, query, 0), form_.scale, own_queries);
        takes_dots ? multiply_by_dots(own_queries, own_keys, scores)
                   : multiply(own_queries, packed_keys, scores, false);
        apply_masks(operands, matrix, query, key, scores);
        kernels_->exponentiate(scores, running, key == 0);
        multiply(scores, are_values_packed ? values.data : packed_values, running.weighted, key > 0);
        if (key + keys < form_.keys) continue;
        kernels_->normalize(running, form_.nan_as_zero, corner(output_matrix, form_.output, query, 0));
      }
    }
  }

  AttentionForm form_;
  const kernels::GemmKernels* gemm_;
  const kernels::AttentionKernels* kernels_;
  int64_t block_keys_;
  int64_t query_pitch_;
  int64_t value_pitch_;
  int64_t task_queries_ = 0;
  int64_t worker_floats_ = 0;
  bool is_threaded_ = false;
};

Binding bind_attention(const Problem& problem) {
  Binding binding;
  binding.run = Attention(problem, binding);
  return binding;
}

constexpr std::string_view kAttentionTests[] = {
    // NOLINTNEXTLINE(bugprone-suspicious-missing-comma): the examples are longer than a line
    "jumar.Attention f32[1] f32[1] f32[1] sizes=[1,1,1,1,1] query=[0,0,0] key=[0,0,0] value=[0,0,0] output=[0,0,0] "
    "shape=[1]",
    // Three heads, side by side in the rows of their projections.
    "jumar.Attention f32[53,21] f32[37,21] f32[37,57] sizes=[3,53,37,7,19] query=[0,21,1,3,7] key=[0,1,21,3,7] "
    "value=[0,57,1,3,19] output=[0,57,1,3,19] shape=[53,57] scale=0.7",
    // A token's queries, with a cache that is read in place.
    "jumar.Attention f32[4,19] f32[2,263,19] f32[2,263,64] sizes=[2,2,263,19,64] query=[0,19,1,2,38] "
    "key=[0,1,19,2,4997] value=[0,64,1,2,16832] output=[0,64,1,2,128] shape=[4,64]",
    // Several blocks of keys, with scores so far apart that the peak matters, and both kinds of mask.
    "jumar.Attention f32[29,3]~-3,3 f32[3,531]~-3,3 f32[531,70] f32[29,531] bool[531]~0,1 sizes=[1,29,531,3,70] "
    "query=[0,3,1] key=[0,531,1] value=[0,70,1] output=[0,70,1] shape=[29,70] mask_kinds=[0,2] "
    "mask_values=[2.0,-9.0] first_mask=[0,531,1] second_mask=[0,0,1]",
    // Everything transposed, and several tasks for a matrix.
    "jumar.Attention f32[5,401] f32[5,18] f32[3,18] bool[18,401]~0,1 f32[18,401] sizes=[1,401,18,5,3] query=[0,1,401] "
    "key=[0,18,1] value=[0,1,18] output=[0,1,401] shape=[3,401] mask_kinds=[1,0] mask_values=[-1e30,1.0] "
    "first_mask=[0,1,401] second_mask=[0,1,401]",
    "jumar.Attention f32[4,2] f32[2,300] f32[300,5] f32{0,-inf,nan,inf} sizes=[1,4,300,2,5] query=[0,2,1] "
    "key=[0,300,1] value=[0,5,1] output=[0,5,1] shape=[4,5] mask_kinds=[0] mask_values=[1.0] first_mask=[0,1,0]",
    "jumar.Attention f32[4,2] f32[2,300] f32[300,5] f32{0,-inf,nan,inf} sizes=[1,4,300,2,5] query=[0,2,1] "
    "key=[0,300,1] value=[0,5,1] output=[0,5,1] shape=[4,5] mask_kinds=[0] mask_values=[1.0] first_mask=[0,1,0] "
    "nan_as_zero=1",
};
constexpr std::string_view kAttentionBenchmarks[] = {
    "jumar.Attention f32[197,768] f32[197,768] f32[197,768] sizes=[12,197,197,64,64] query=[0,768,1,12,64] "
    "key=[0,1,768,12,64] value=[0,768,1,12,64] output=[0,768,1,12,64] shape=[197,768] scale=0.125",
    "jumar.Attention f32[128,384] f32[128,384] f32[128,384] f32[128] sizes=[12,128,128,32,32] query=[0,384,1,12,32] "
    "key=[0,1,384,12,32] value=[0,384,1,12,32] output=[0,384,1,12,32] shape=[128,384] mask_kinds=[0] "
    "mask_values=[1.0] first_mask=[0,0,1,12,0]",
    "jumar.Attention f32[1500,384] f32[1500,384] f32[1500,384] sizes=[6,1500,1500,64,64] query=[0,384,1,6,64] "
    "key=[0,1,384,6,64] value=[0,384,1,6,64] output=[0,384,1,6,64] shape=[1500,384] scale=0.125",
};

const CandidateRegistration kAttentionRow({.name = "attention",
                                           .operators = "jumar.Attention",
                                           .tier = Tier::tuned,
                                           .bind = bind_attention,
                                           .tests = kAttentionTests,
                                           .benchmarks = kAttentionBenchmarks,
                                           .tolerance = 5e-6});

}  // namespace
}  // namespace jumar::cpu
