// The Reduce operators over any axes, and ArgMax and ArgMin.
#include "kernels/reduce/reduce.h"

#include "cpu/line_blocks.h"
#include "cpu/streaming.h"
#include "kernels/dispatch.h"
#include "ops/reduce/reduce.h"

namespace jumar::cpu {
namespace {

using kernels::Finish;
using kernels::Fold;
using kernels::Reduction;

Reduction reduction_named(std::string_view op) {
  if (op == "ReduceMean") return {Fold::sum, Finish::divide};
  if (op == "ReduceMax") return {Fold::max};
  if (op == "ReduceMin") return {Fold::min};
  if (op == "ReduceProd") return {Fold::product};
  if (op == "ReduceL1") return {Fold::sum_of_magnitudes};
  if (op == "ReduceL2") return {Fold::sum_of_squares, Finish::root};
  if (op == "ReduceSumSquare") return {Fold::sum_of_squares};
  if (op == "ReduceLogSum") return {Fold::sum, Finish::logarithm};
  if (op == "ReduceLogSumExp") return {Fold::log_sum_exp};
  return {Fold::sum};
}

// Removes one run of neighbouring axes.
struct Pass {
  Lines lines;
  Reduction reduction;
};

// A team cuts long columns into bands, so that each thread reads the rows that it has just written.
int64_t bands_of(const Lines& lines, int threads) {
  if (threads <= 2 || lines.outer > 1 || lines.inner == 1) return 1;
  int64_t bands = std::clamp<int64_t>(lines.length * lines.inner / kElementsPerShare, 1,
                                      std::min<int64_t>(2 * int64_t{threads}, lines.length / 2));
  while (lines.length % bands != 0) --bands;
  return bands;
}

std::vector<Pass> plan_passes(Shape shape, const Shape& axes, const Reduction& whole, int threads) {
  const int64_t rank = std::ssize(shape);
  const auto joins_run = [&](int64_t axis) { return shape[axis] == 1 || std::ranges::binary_search(axes, axis); };
  const bool maps_elements = whole.fold == Fold::sum_of_magnitudes || whole.fold == Fold::sum_of_squares;
  std::vector<Pass> passes;
  for (int64_t begin = 0, end = 0; begin < rank; begin = end + 1) {
    for (end = begin; end < rank && joins_run(end);) ++end;
    Lines lines{element_count(shape, 0, begin), element_count(shape, begin, end), element_count(shape, end, rank)};
    if (lines.length == 1) continue;
    if (const int64_t bands = passes.empty() ? bands_of(lines, threads) : 1; bands > 1) {
      passes.push_back({{bands, lines.length / bands, lines.inner}, {whole.fold}});
      lines.length = bands;
    }
    passes.push_back({lines, {maps_elements && !passes.empty() ? Fold::sum : whole.fold}});
    std::fill(shape.begin() + begin, shape.begin() + end, 1);
  }
  if (passes.empty()) passes.push_back({{1, 1, element_count(shape)}, whole});
  passes.back().reduction.finish = whole.finish;
  passes.back().reduction.divisor = whole.divisor;
  return passes;
}

Binding bind_reduce(const Problem& problem) {
  const Tensor& x = problem.input(0);
  if (x.element() != DataType::float32) return decline_type(x);
  if (x.count() == 0) return decline("the input is empty");
  Reduction whole = reduction_named(problem.node().op);
  const int64_t group = x.count() / problem.output(0).count();
  whole.divisor = static_cast<float>(group);
  const std::vector<Pass> passes = plan_passes(x.shape(), reduced_axes(problem), whole, problem.threads);
  const bool pitched = follows_rows(passes[0].lines, x.shape());
  int64_t partial_results = 0;
  for (const Pass& pass : std::span(passes).subspan(1)) {
    partial_results += pass.lines.outer * pass.lines.length * pass.lines.inner;
  }

  const auto run = [=, &table = kernels::kernels_for<kernels::ReduceKernels>(problem.isa)](const Operands& operands) {
    const float* source = operands.input(0);
    auto* spare = reinterpret_cast<float*>(operands.scratch);
    for (const Pass& pass : passes) {
      const Lines& lines = pass.lines;
      const int64_t pitch = pitched && &pass == passes.data() ? operands.inputs[0].pitch : dense_pitch(lines);
      const auto reduce = lines.inner == 1 ? table.reduce_rows : table.reduce_columns;
      float* target = &pass == &passes.back() ? operands.output(0) : spare;
      for_each_block(lines, operands.pool, [&](const LineBlock& block) {
        reduce(pass.reduction, {source + block.offset(pitch), block.count, lines.length, pitch}, target + block.first);
      });
      source = target;
      spare = target + lines.outer * lines.inner;
    }
  };
  return {.run = run,
          .scratch_bytes = partial_results * sizeof(float),
          .packed_inputs = constant_parameters(problem),
          .pitched_inputs = pitched ? operand_bit(0) : 0};
}

Binding bind_position(const Problem& problem) {
  const Tensor& x = problem.input(0);
  if (x.element() != DataType::float32) return decline_type(x);
  const Lines lines = lines_along(x.shape(), problem.attributes().integer("axis", 0));
  if (lines.length > INT32_MAX) return decline("the axis is too long");
  const kernels::Extreme extreme{problem.node().op == "ArgMax", problem.attributes().flag("select_last_index")};
  const auto& table = kernels::kernels_for<kernels::ReduceKernels>(problem.isa);
  const auto find = lines.inner == 1 ? table.find_in_rows : table.find_in_columns;
  return {.run = [=](const Operands& operands) {
    const int64_t pitch = dense_pitch(lines);
    for_each_block(lines, operands.pool, [&](const LineBlock& block) {
      find(extreme, {operands.input(0) + block.offset(pitch), block.count, lines.length, pitch},
           operands.output<int64_t>(0) + block.first);
    });
  }};
}

constexpr std::string_view kReduceTests[] = {
    "ReduceMean f32[2,7,7,83] i64{1,2}",
    "ReduceMean f32[1,15,15,200] i64{1,2} keepdims=0",
    "ReduceL2 f32[1,14,14,130] i64{1,2}",
    "ReduceMean f32[3,5,7,7] axes=[2,3] opset=13",
    "ReduceMean f32[300,77] i64{-1}",
    "ReduceSum f32[70001]~0,1",
    "ReduceSum f32[20000,3]~0,1 i64{0}",
    "ReduceSum f32[3,4,1,5,6,7] i64{0,3,5}",
    "ReduceSum f32[]",
    "ReduceSumSquare f32[3,19] noop_with_empty_axes=1",
    "ReduceSumSquare f32[5,3,70] i64{0,2}",
    "ReduceL1 f32[5,3,70] i64{0,2}",
    "ReduceL1 f32[9,67] i64{1}",
    "ReduceL2 f32[4,3,9] i64{0,2}",
    "ReduceL2 f32[4,1,9] i64{1}",
    "ReduceProd f32[3,69]~0.8,1.3 i64{1}",
    "ReduceProd f32[19,69]~0.8,1.3 i64{0}",
    "ReduceMax f32[20,3,69]~-9,-1 i64{0,2}",
    "ReduceMax f32{1,nan,3}",
    "ReduceMin f32[20,3,69]~1,9 i64{0,2}",
    "ReduceMin f32{1,-inf,3}",
    "ReduceLogSum f32[6,21]~0.1,9 i64{0}",
    "ReduceLogSumExp f32[6,5,21]~-200,200 i64{0,2}",
    "ReduceLogSumExp f32[6,5,21] i64{0,2}",
    "ReduceLogSumExp f32{-inf,-inf}",
};

constexpr std::string_view kReduceBenchmarks[] = {
    "ReduceMean f32[1,7,7,2048] i64{1,2}",
    "ReduceMean f32[1,56,56,144] i64{1,2}",
    "ReduceMean f32[1,197,768] i64{-1}",
    "ReduceMax f32[1,8400,80] i64{-1}",
};

const CandidateRegistration kReduce({
    .name = "reduce",
    .operators = "ReduceSum ReduceMean ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare ReduceLogSum "
                 "ReduceLogSumExp",
    .bind = bind_reduce,
    .tests = kReduceTests,
    .benchmarks = kReduceBenchmarks,
    .tolerance = 1e-6,
});

// The narrow ranges hold only a few floats, so there are ties.
constexpr std::string_view kPositionTests[] = {
    "ArgMax f32[300,77] axis=1",           "ArgMin f32[2,9,70] axis=1 keepdims=0",
    "ArgMax f32[20,53]~1,1.000001 axis=1", "ArgMin f32[20,53]~1,1.000001 axis=1 select_last_index=1",
    "ArgMin f32[53,20]~1,1.000001",        "ArgMax f32[53,20]~1,1.000001 select_last_index=1",
    "ArgMin f32{1,nan,-inf,nan}",          "ArgMax f32[3,1] axis=1",
};

constexpr std::string_view kPositionBenchmarks[] = {"ArgMax f32[1,50257] axis=1", "ArgMax f32[1,21,128,128] axis=1"};

const CandidateRegistration kPosition({
    .name = "find_extreme",
    .operators = "ArgMax ArgMin",
    .bind = bind_position,
    .tests = kPositionTests,
    .benchmarks = kPositionBenchmarks,
});

}  // namespace
}  // namespace jumar::cpu
