// Transpose, Slice, Split, Concat, Expand, Tile and Pad: each is a list of boxes to copy, for any element type.
#include <optional>
#include <utility>

#include "cpu/streaming.h"
#include "cpu/strided_copy.h"
#include "kernels/dispatch.h"
#include "ops/tensor/arguments.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/slice.h"
#include "ops/tensor/split.h"
#include "ops/tensor/transpose.h"

namespace jumar::cpu {
namespace {

// How a loop goes along one axis of an operand. With a step of zero it stays at the start.
struct Course {
  int64_t axis = 0;
  int64_t step = 0;
  int64_t start = 0;

  int64_t stride(const Strides& strides) const { return step != 0 ? step * strides[axis] : 0; }
  int64_t offset(const Strides& strides) const { return start != 0 ? start * strides[axis] : 0; }
};

// One box, from an input to an output.
struct Move {
  struct Loop {
    int64_t extent;
    Course from;
    Course to;
  };
  // In place of an input: the kernel's own copy of Pad's value.
  static constexpr int kFiller = -1;

  int input = 0;
  int output = 0;
  std::vector<Loop> loops;
  Shape from_shape;  // bind_moves() fills these two in
  Shape to_shape;
};

// The strides arrive only with the operands, so the loops are merged then, which takes a few nanoseconds each.
Binding bind_moves(const Problem& problem, std::vector<Move> moves, OperandMask packed_inputs, Tensor filler = {}) {
  std::erase_if(moves, [&](const Move& move) {
    return problem.node().outputs[move.output] == kNoValue ||
           std::ranges::any_of(move.loops, [](const Move::Loop& loop) { return loop.extent == 0; });
  });
  OperandMask sources = 0;
  for (Move& move : moves) {
    move.to_shape = problem.output(move.output).shape();
    if (move.input == Move::kFiller) continue;
    move.from_shape = problem.input(move.input).shape();
    sources |= operand_bit(move.input);
  }
  const auto size = static_cast<int64_t>(size_of(problem.input(0).element()));
  const auto& table = kernels::kernels_for<kernels::CopyKernels>(problem.isa);
  auto run = [moves = std::move(moves), filler = std::move(filler), size, &table](const Operands& operands) {
    for (const Move& move : moves) {
      const bool fills = move.input == Move::kFiller;
      const std::byte* source = fills ? filler.data() : operands.input<std::byte>(move.input);
      auto* target = operands.output<std::byte>(move.output);
      const Strides from_strides = view_strides(fills ? Operand() : operands.inputs[move.input], move.from_shape);
      const Strides to_strides = view_strides(operands.outputs[move.output], move.to_shape);
      StridedCopy copy(table, size);
      for (const auto& [extent, from, to] : move.loops) {
        copy.add_loop(extent, from.stride(from_strides), to.stride(to_strides));
        source += from.offset(from_strides) * size;
        target += to.offset(to_strides) * size;
      }
      copy.run(source, target, operands.pool);
    }
  };
  return {.run = std::move(run),
          .packed_inputs = packed_inputs,
          .pitched_inputs = sources,
          .pitched_outputs = kAllOperands,
          .strided_inputs = sources,
          .strided_outputs = kAllOperands};
}

// From the corner of one operand to that of the other.
Move box(const Shape& extents) {
  Move move;
  move.loops.reserve(extents.size());
  for (int64_t axis = 0; axis < std::ssize(extents); ++axis)
    move.loops.push_back({extents[axis], {axis, 1}, {axis, 1}});
  return move;
}

// For the operators that fill their only output from one walk through the first input.
Binding bind_walk(const Problem& problem, FunctionRef<Course(int64_t output_axis)> course_for) {
  Move move = box(problem.output(0).shape());
  for (Move::Loop& loop : move.loops) loop.from = course_for(loop.to.axis);
  return bind_moves(problem, {std::move(move)}, constant_parameters(problem));
}

Binding bind_transpose(const Problem& problem) {
  const Shape order = transpose_order(problem);
  return bind_walk(problem, [&](int64_t axis) { return Course{order[axis], 1}; });
}

Binding bind_slice(const Problem& problem) {
  const std::vector<SliceRange> ranges = slice_ranges(problem);
  return bind_walk(problem, [&](int64_t axis) { return Course{axis, ranges[axis].step, ranges[axis].start}; });
}

Binding bind_expand(const Problem& problem) {
  const Tensor& x = problem.input(0);
  return bind_walk(problem, [&](int64_t axis) {
    const int64_t own_axis = axis + x.rank() - problem.output(0).rank();
    return own_axis >= 0 && x.dim(own_axis) != 1 ? Course{own_axis, 1} : Course();
  });
}

Binding bind_tile(const Problem& problem) {
  const Shape& shape = problem.input(0).shape();
  Move move;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    move.loops.push_back({problem.output(0).shape()[axis] / shape[axis], {}, {axis, shape[axis]}});
    move.loops.push_back({shape[axis], {axis, 1}, {axis, 1}});
  }
  return bind_moves(problem, {move}, constant_parameters(problem));
}

Binding bind_concat(const Problem& problem) {
  const int64_t axis = axis_of(problem, 0);
  std::vector<Move> moves;
  int64_t position = 0;
  for (int index = 0; index < std::ssize(problem.inputs()); ++index) {
    const Tensor& part = problem.input(index);
    if (part.count() == 0) continue;
    Move& move = moves.emplace_back(box(part.shape()));
    move.input = index;
    move.loops[axis].to.start = std::exchange(position, position + part.dim(axis));
  }
  return bind_moves(problem, std::move(moves), 0);
}

Binding bind_split(const Problem& problem) {
  const int64_t axis = axis_of(problem, 0);
  Shape part = problem.input(0).shape();
  std::vector<Move> moves;
  int64_t position = 0;
  for (const int64_t size : split_sizes(problem)) {
    part[axis] = size;
    Move& move = moves.emplace_back(box(part));
    move.output = static_cast<int>(moves.size()) - 1;
    move.loops[axis].from.start = std::exchange(position, position + size);
  }
  return bind_moves(problem, std::move(moves), constant_parameters(problem));
}

// A stretch of one axis of Pad's output that walks evenly through the input, or holds the constant.
struct Stretch {
  int64_t position;
  int64_t count;
  int64_t source;
  int64_t step;
  bool is_constant = false;
};

// Nothing if a reflection or a wrap goes round more than once.
std::optional<std::vector<Stretch>> stretches_of(std::string_view mode, int64_t size, int64_t before, int64_t after) {
  const int64_t first = std::max<int64_t>(-before, 0);
  const int64_t kept = size - first + std::min<int64_t>(after, 0);
  before = std::max<int64_t>(before, 0);
  after = std::max<int64_t>(after, 0);
  const int64_t last = first + kept - 1;
  const Stretch middle{before, kept, first, 1};
  const int64_t end = before + kept;
  if (kept <= 0) return std::nullopt;
  if (mode == "constant") return {{{0, before, 0, 0, true}, middle, {end, after, 0, 0, true}}};
  if (mode == "edge") return {{{0, before, first, 0}, middle, {end, after, last, 0}}};
  if (std::max(before, after) >= kept) return std::nullopt;
  if (mode == "wrap") return {{{0, before, last + 1 - before, 1}, middle, {end, after, first, 1}}};
  return {{{0, before, first + before, -1}, middle, {end, after, last - 1, -1}}};
}

Binding bind_pad(const Problem& problem) {
  constexpr size_t kMostBoxes = 256;
  const Tensor& x = problem.input(0);
  const Shape& shape = problem.output(0).shape();
  const Shape amounts = pad_amounts(problem);
  const bool has_value = problem.has_input(2) && problem.input(2).count() != 0;

  // Each axis cuts every box that reads the input into a middle and two margins.
  std::vector<Move> reads = {box(shape)};
  std::vector<Move> fills;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const auto stretches = stretches_of(problem.attributes().text("mode", "constant"), x.dim(axis), amounts[axis],
                                        amounts[x.rank() + axis]);
    if (!stretches) return decline("the pads are wider than the input");
    for (const Move& whole : std::exchange(reads, {})) {
      for (const Stretch& stretch : *stretches) {
        if (stretch.count == 0) continue;
        Move& move = (stretch.is_constant ? fills : reads).emplace_back(whole);
        move.loops[axis] = {stretch.count, {axis, stretch.step, stretch.source}, {axis, 1, stretch.position}};
      }
    }
    if (reads.size() > kMostBoxes) return decline("too many axes are padded");
  }
  for (Move& move : fills) {
    move.input = has_value ? 2 : Move::kFiller;
    for (Move::Loop& loop : move.loops) loop.from = {};
    reads.push_back(std::move(move));
  }
  return bind_moves(problem, std::move(reads), constant_parameters(problem) & ~operand_bit(2),
                    Tensor::scalar(problem.attributes().real("value", 0), x.element()));
}

constexpr std::string_view kTransposeTests[] = {
    "Transpose f32[2,3,9,11] perm=[0,2,3,1]",
    "Transpose f32[2,9,11,3] perm=[0,3,1,2]",
    "Transpose f32[5,2,29] perm=[0,2,1]",
    "Transpose i32[5,29,2] perm=[0,2,1]",
    "Transpose u8[3,9,11]~0,255 perm=[1,2,0]",
    "Transpose u8[9,11,3]~0,255 perm=[2,0,1]",
    "Transpose f32[275,67]",
    "Transpose f32[5,7]",
    "Transpose f32[3,2]",
    "Transpose f32[1,3,80,81] perm=[0,2,3,1]",
    "Transpose f32[2,7,3,20] perm=[0,2,1,3]",
    "Transpose f32[2,7,3,20] perm=[0,2,3,1]",
    "Transpose f16[70,5,3]",
    "Transpose f64[2,3,4,5,2,3] perm=[4,1,5,0,3,2]",
    "Transpose f32[1,1]",
};

constexpr std::string_view kTransposeBenchmarks[] = {
    "Transpose f32[1,3,224,224] perm=[0,2,3,1]",    "Transpose f32[1,80,80,85] perm=[0,3,1,2]",
    "Transpose f32[1,197,12,64] perm=[0,2,1,3]",    "Transpose f32[1,197,12,64] perm=[0,2,3,1]",
    "Transpose f32[1,28,28,2,58] perm=[0,1,2,4,3]", "Transpose f32[1024,1024]",
};

constexpr std::string_view kSliceTests[] = {
    "Slice f32[4,9,31] i64{1,3} i64{8,30} i64{1,2}",
    "Slice f32[1,10,12,3] i64{1,0} i64{99,99} i64{1,2} i64{2,2}",
    "Slice i64[6,7] i64{-1,5} i64{-99,0} i64{0,1} i64{-1,-2}",
    "Slice u8[9,11]~0,255 starts=[2] ends=[5] axes=[1] opset=9",
    "Slice f32[70,500] i64{7} i64{400} i64{1}",
};

constexpr std::string_view kSliceBenchmarks[] = {"Slice f32[1,416,416,3] i64{0,1} i64{416,416} i64{1,2} i64{2,2}"};

constexpr std::string_view kExpandTests[] = {
    "Expand f32[3,1] i64{2,3,37}", "Expand f32[1,5] i64{9,5}",  "Expand bool[2,1,1] i64{2,3,41}",
    "Expand i64[] i64{131,131}",   "Expand f16[3,1] i64{3,33}", "Expand f32[4,1] i64{4,2}",
};

constexpr std::string_view kTileTests[] = {"Tile f32[2,3,5] i64{2,1,3}", "Tile u8[3,1]~0,255 i64{2,70}"};

constexpr std::string_view kConcatTests[] = {
    "Concat f32[2,5,1] f32[2,5,7] const:f32[2,5,0] const:f32[2,5,12] f32[2,5,33] axis=-1",
    "Concat f32[3,2,5] f32[3,4,5] axis=1",
    "Concat i64[2] i64[3] axis=0",
    "Concat u8[4,5]~0,255 u8[4,2]~0,255 u8[4,70]~0,255 axis=1",
    "Concat f32[20000] f32[17] axis=0",
};

constexpr std::string_view kConcatBenchmarks[] = {"Concat f32[1,80,80,32] f32[1,80,80,32] f32[1,80,80,32] axis=3"};

constexpr std::string_view kSplitTests[] = {
    "Split f32[3,4,41] i64{3,0,38} axis=2 outputs=3",
    "Split f16[7,5] num_outputs=3 outputs=3",
    "Split f32[200,180] axis=1 outputs=2 opset=13",
};

constexpr std::string_view kPadTests[] = {
    "Pad f32[1,5,6,7] i64{0,1,2,0,0,3,1,0}",
    "Pad f32[4,5] i64{1,20,2,3} f32[]",
    "Pad i64[4,5] i64{-1,2,2,-2} i64(7)",
    "Pad f32[3,4] pads=[1,0,0,2] value=1.5 opset=10",
    "Pad f32[2,5,6] i64{2,-1,3,4} _ i64{1,2} mode=reflect",
    "Pad u8[2,5,6]~0,255 i64{1,9,2,0,-1,70} mode=edge",
    "Pad f32[4,5,3] i64{3,-1,0,1,2,2} mode=wrap",
};

constexpr std::string_view kPadBenchmarks[] = {"Pad f32[1,112,112,96] i64{0,0,0,0,0,1,1,0}"};

CandidateRegistration copy_row(std::string_view name, std::string_view op, Binding (*bind)(const Problem&),
                               std::span<const std::string_view> tests,
                               std::span<const std::string_view> benchmarks = {}) {
  return CandidateRegistration({.name = name, .operators = op, .bind = bind, .tests = tests, .benchmarks = benchmarks});
}

const CandidateRegistration kRows[] = {
    copy_row("transpose", "Transpose", bind_transpose, kTransposeTests, kTransposeBenchmarks),
    copy_row("slice", "Slice", bind_slice, kSliceTests, kSliceBenchmarks),
    copy_row("expand", "Expand", bind_expand, kExpandTests),
    copy_row("tile", "Tile", bind_tile, kTileTests),
    copy_row("concat", "Concat", bind_concat, kConcatTests, kConcatBenchmarks),
    copy_row("split", "Split", bind_split, kSplitTests),
    copy_row("pad", "Pad", bind_pad, kPadTests, kPadBenchmarks),
};

}  // namespace
}  // namespace jumar::cpu
