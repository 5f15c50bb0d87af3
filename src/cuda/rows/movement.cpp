// The operators that only move elements, of any type.
#include <utility>

#include "cpu/streaming.h"
#include "cuda/gpu.h"
#include "cuda/rows/map.h"
#include "ops/nn/lines.h"
#include "ops/tensor/arguments.h"
#include "ops/tensor/pad.h"
#include "ops/tensor/slice.h"
#include "ops/tensor/split.h"
#include "ops/tensor/transpose.h"

namespace jumar::cuda {
namespace {

void copy_view(const View& source, const View& target, Variation sizes, const Operands& operands) {
  // A piece of a Concat or a Split may be in its place already.
  if (element_count(target.sizes) == 0 || source.data == target.data) return;
  Map map(sizes, target);
  const std::string value = map.read(source);
  std::move(map).finish(value, operands);
}

Binding with_any_strides(std::function<void(const Operands&)> run, OperandMask inputs, OperandMask packed) {
  return {.run = std::move(run),
          .packed_inputs = packed,
          .pitched_inputs = inputs,
          .pitched_outputs = cpu::kAllOperands,
          .strided_inputs = inputs,
          .strided_outputs = cpu::kAllOperands};
}

// `arrange` makes the views of the first input and the output ones of equal sizes.
Binding bind_rearrangement(const Problem& problem, std::function<void(View& source, View& target)> arrange) {
  const auto run = [arrange = std::move(arrange), input = problem.input(0).type(), output = problem.output(0).type(),
                    sizes = problem.sizes](const Operands& operands) {
    View source(operands.inputs[0], input);
    View target(operands.outputs[0], output);
    arrange(source, target);
    copy_view(source, target, sizes, operands);
  };
  return with_any_strides(run, 1, cpu::constant_parameters(problem));
}

// Each axis becomes two: the repeats, and the input's own.
void arrange_tiles(View& source, View& target) {
  View from(source.data, source.element, {}, {});
  View to(target.data, target.element, {}, {});
  for (size_t axis = 0; axis < source.sizes.size(); ++axis) {
    const int64_t size = source.sizes[axis];
    to.sizes.insert(to.sizes.end(), {target.sizes[axis] / size, size});
    to.strides.insert(to.strides.end(), {target.strides[axis] * size, target.strides[axis]});
    from.strides.insert(from.strides.end(), {0, source.strides[axis]});
  }
  from.sizes = to.sizes;
  source = std::move(from);
  target = std::move(to);
}

// The pieces are the inputs of a Concat or the outputs of a Split.
Binding bind_pieces(const Problem& problem) {
  const bool joins = problem.node().op == "Concat";
  const int64_t axis = axis_of(problem, 0);
  Shape lengths = joins ? Shape() : split_sizes(problem);
  if (joins) {
    for (const Tensor& piece : problem.inputs()) lengths.push_back(piece.count() > 0 ? piece.dim(axis) : 0);
  }
  const TensorType type = (joins ? problem.output(0) : problem.input(0)).type();
  const auto run = [=, ids = problem.node().outputs, sizes = problem.sizes](const Operands& operands) {
    int64_t start = 0;
    for (size_t index = 0; index < lengths.size(); start += lengths[index++]) {
      if (lengths[index] == 0 || (!joins && ids[index] == kNoValue)) continue;
      View place(joins ? operands.outputs[0] : operands.inputs[0], type);
      place.narrow(axis, start, lengths[index]);
      const View piece((joins ? operands.inputs : operands.outputs)[index], {type.element, place.sizes});
      copy_view(joins ? piece : place, joins ? place : piece, sizes, operands);
    }
  };
  return with_any_strides(run, joins ? cpu::kAllOperands : 1, joins ? 0 : cpu::constant_parameters(problem));
}

Binding bind_copy(const Problem& problem) {
  if (has_huge_tensor(problem)) return decline(kHugeTensor);
  const std::string& op = problem.node().op;
  if (op == "Concat" || op == "Split") return bind_pieces(problem);
  if (op == "Tile") return bind_rearrangement(problem, arrange_tiles);
  if (op == "Expand")
    return bind_rearrangement(problem, [](View& from, View& to) { from = from.broadcast_to(to.sizes); });
  if (op == "Transpose") {
    return bind_rearrangement(problem, [order = transpose_order(problem)](View& from, View& to) {
      from = {from.data, from.element, to.sizes, permute(from.strides, order)};
    });
  }
  return bind_rearrangement(problem, [ranges = slice_ranges(problem)](View& from, View&) {
    for (int64_t axis = 0; axis < std::ssize(ranges); ++axis) {
      from.narrow(axis, ranges[axis].start, ranges[axis].count, ranges[axis].step);
    }
  });
}

const GpuRow kCopyRow({.name = "cuda_copy",
                       .operators = "Transpose Slice Expand Tile Concat Split",
                       .bind = bind_copy});

// Of the position `at`, which may lie before or after an axis of this `size`.
std::string padded_position(std::string_view mode, const std::string& at, const std::string& size) {
  if (mode == "wrap") return fmt::format("({0} % {1} + {1}) % {1}", at, size);
  if (mode != "reflect") return fmt::format("max(0, min({}, {} - 1))", at, size);
  return fmt::format("{1} - 1 - abs(abs({0}) % max(1, 2 * {1} - 2) - ({1} - 1))", at, size);
}

Binding bind_pad(const Problem& problem) {
  if (has_huge_tensor(problem)) return decline(kHugeTensor);
  const TensorType input = problem.input(0).type();
  const int64_t rank = std::ssize(input.shape);
  const Shape amounts = pad_amounts(problem);
  Shape kept = input.shape;
  for (int64_t axis = 0; axis < rank; ++axis) {
    kept[axis] += std::min<int64_t>(amounts[axis], 0) + std::min<int64_t>(amounts[rank + axis], 0);
    if (kept[axis] <= 0) return decline("nothing of the input is left");
  }
  const bool has_value = problem.has_input(2) && problem.input(2).count() != 0;
  const auto run = [=, mode = std::string(problem.attributes().text("mode", "constant")),
                    value = problem.attributes().real("value", 0), output = problem.output(0).type(),
                    sizes = problem.sizes](const Operands& operands) {
    Map map(sizes, View(operands.outputs[0], output));
    View source(operands.inputs[0], input);
    std::vector<std::string> positions;
    std::string is_inside = "true";
    for (int64_t axis = 0; axis < rank; ++axis) {
      source.narrow(axis, std::max<int64_t>(-amounts[axis], 0), kept[axis]);
      const std::string at = fmt::format("at{}", axis);
      const std::string size = map.launch().size(kept[axis]);
      const std::string before = map.launch().size(std::max<int64_t>(amounts[axis], 0));
      map.add_statement(fmt::format("const int {} = {} - {};", at, map.position(axis), before));
      const bool is_padded = kept[axis] != output.shape[axis];
      positions.push_back(is_padded ? padded_position(mode, at, size) : at);
      if (is_padded && mode == "constant") is_inside += fmt::format(" && {0} >= 0 && {0} < {1}", at, size);
    }
    const std::string filler = has_value ? "*" + map.launch().pointer(operands.inputs[2].data, input.element)
                                         : fmt::format("convert<{}>({})", type_name(input.element), literal(value));
    const std::string element = map.read_at(source, positions);
    std::move(map).finish(fmt::format("{} ? {} : {}", is_inside, element, filler), operands);
  };
  return with_any_strides(run, 1, cpu::constant_parameters(problem) & ~operand_bit(2));
}

const GpuRow kPadRow({.name = "cuda_pad", .operators = "Pad", .bind = bind_pad});

// Gather is GatherElements on [outer, length, inner], with indices that vary only along the middle.
Binding bind_gather(const Problem& problem) {
  if (has_huge_tensor(problem)) return decline(kHugeTensor);
  if (problem.input(0).count() == 0) return decline("there is nothing to gather from");
  int64_t axis = axis_of(problem, 0);
  Shape data = problem.input(0).shape();
  Shape indices = problem.input(1).shape();
  Shape output = indices;
  if (problem.node().op == "Gather") {
    const Lines lines = lines_along(data, std::exchange(axis, 1));
    data = {lines.outer, lines.length, lines.inner};
    indices = {1, problem.input(1).count(), 1};
    output = {lines.outer, indices[1], lines.inner};
  }
  return {.run = [=, element = problem.input(0).element(), index_type = problem.input(1).element(),
                  node = std::make_shared<const Node>(problem.node()),
                  sizes = problem.sizes](const Operands& operands) {
    Map map(sizes, {operands.outputs[0].data, element, output, strides_of(output)});
    const View chosen(operands.inputs[1].data, index_type, indices, strides_of(indices));
    std::vector<std::string> positions(output.size());
    for (int64_t other = 0; other < std::ssize(output); ++other) {
      if (other != axis) positions[other] = map.position(other);
    }
    const std::string index = map.read(chosen.broadcast_to(output));
    const std::string fault = map.launch().pointer(LaunchStream::of(operands).fault(), DataType::int64);
    const std::string culprit = map.launch().pointer(node.get(), DataType::uint8);
    positions[axis] =
        fmt::format("checked_index({}, {}, {}, {})", index, map.launch().size(data[axis]), culprit, fault);
    const std::string value = map.read_at({operands.inputs[0].data, element, data, strides_of(data)}, positions);
    std::move(map).finish(value, operands);
  }};
}

const GpuRow kGatherRow({.name = "cuda_gather", .operators = "Gather GatherElements", .bind = bind_gather});

}  // namespace
}  // namespace jumar::cuda
