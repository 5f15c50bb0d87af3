// Softmax, the normalisations and the reductions: see kernels/lines.cuh.
#include "ops/nn/lines.h"

#include <algorithm>
#include <bit>

#include "cpu/streaming.h"
#include "cuda/gpu.h"
#include "ops/reduce/reduce.h"
#include "ops/tensor/arguments.h"

namespace jumar::cuda {
namespace {

// A dense tensor of this shape, whose lines run along `axes`.
class LineLayout {
 public:
  LineLayout(const Problem& problem, Shape shape, Shape axes)
      : shape_(std::move(shape)),
        along_(std::move(axes)),
        across_(all_axes(std::ssize(shape_))),
        sizes_(problem.sizes) {
    for (const int64_t axis : along_) std::erase(across_, axis);
  }

  const Shape& shape() const { return shape_; }

  Launch launch(std::string_view kernel, const Operands& operands) const {
    constexpr int64_t kMostHeld = 16;
    const int64_t lines = element_count(permute(shape_, across_));
    const int64_t length = element_count(permute(shape_, along_));
    const bool is_across = !along_.empty() && element_count(shape_, along_.back() + 1, std::ssize(shape_)) >= 8;
    // Few lines are bound by the time that one takes, so each gets more threads.
    const int64_t share = lines * length > int64_t{1} << 20 ? kMostHeld : 4;
    const auto power_above = [](int64_t count) { return static_cast<int64_t>(std::bit_ceil<uint64_t>(count)); };
    const int64_t team = std::min<int64_t>(power_above(divide_up(length, share)), is_across ? 128 : 1024);
    const int64_t held = power_above(divide_up(length, team));

    Launch launch(kernel, sizes_);
    launch.threads = std::max<int64_t>(team * (is_across ? 8 : 1), 128);
    launch.blocks = divide_up(lines, launch.threads / team);
    launch.shared_bytes = launch.threads * 4;
    launch.define("LINES", launch.size(lines));
    launch.define("LENGTH", launch.size(length));
    launch.define("TEAM", team);
    launch.define("HELD", held <= (launch.threads > 512 ? 8 : kMostHeld) ? held : 0);
    launch.define("IS_ACROSS", is_across ? 1 : 0);
    define_operand(launch, "INPUT", operands.inputs[0].data, shape_);
    return launch;
  }

  // A dense tensor of `own_shape`, which is broadcast.
  void define_operand(Launch& launch, std::string_view name, const void* data, const Shape& own_shape) const {
    const Shape strides = broadcast_strides(own_shape, shape_);
    const std::string start = launch.pointer(data, DataType::float32);
    const std::string line = launch.offset(permute(shape_, across_), permute(strides, across_), "line");
    const std::string position = launch.offset(permute(shape_, along_), permute(strides, along_), "position");
    launch.define(fmt::format("{}(line, position)", name), fmt::format("{}[{} + {}]", start, line, position));
  }

 private:
  Shape shape_;
  Shape along_;
  Shape across_;
  Variation sizes_;
};

// Why these kernels cannot take the first `count` inputs.
std::optional<Binding> refuse_lines(const Problem& problem, size_t count) {
  for (const Tensor& input : problem.inputs().first(count)) {
    if (input.present() && input.element() != DataType::float32) return cpu::decline_type(input);
  }
  if (problem.input(0).count() == 0) return decline("the input is empty");
  return has_huge_tensor(problem) ? std::optional(decline(kHugeTensor)) : std::nullopt;
}

Binding bind_softmax(const Problem& problem) {
  if (const auto refusal = refuse_lines(problem, 1)) return *refusal;
  const Lines lines = softmax_lines(problem);
  return {.run = [layout = LineLayout(problem, {lines.outer, lines.length, lines.inner}, {1}),
                  is_logarithmic = problem.node().op == "LogSoftmax"](const Operands& operands) {
    Launch launch = layout.launch("softmax", operands);
    layout.define_operand(launch, "OUTPUT", operands.outputs[0].data, layout.shape());
    launch.define("IS_LOGARITHMIC", is_logarithmic ? 1 : 0);
    LaunchStream::of(operands).add(std::move(launch));
  }};
}

const GpuRow kSoftmaxRow(
    {.name = "cuda_softmax", .operators = "Softmax LogSoftmax", .bind = bind_softmax, .tolerance = 1e-6});

Binding bind_standardization(const Problem& problem, const LineLayout& layout, const Shape& scale, const Shape& bias) {
  return {.run = [=, has_bias = problem.has_input(2), epsilon = problem.attributes().real("epsilon", 1e-5F),
                  is_centered = problem.node().op != "RMSNormalization"](const Operands& operands) {
    Launch launch = layout.launch("normalize", operands);
    layout.define_operand(launch, "OUTPUT", operands.outputs[0].data, layout.shape());
    layout.define_operand(launch, "SCALE", operands.inputs[1].data, scale);
    has_bias ? layout.define_operand(launch, "BIAS", operands.inputs[2].data, bias)
             : launch.define("BIAS(line, position)", "0");
    launch.define("EPSILON", literal(epsilon));
    launch.define("IS_CENTERED", is_centered ? 1 : 0);
    LaunchStream::of(operands).add(std::move(launch));
  }};
}

Binding bind_normalization(const Problem& problem) {
  if (const auto refusal = refuse_lines(problem, problem.inputs().size())) return *refusal;
  if (problem.has_output(1) || problem.has_output(2)) return decline("the statistics are outputs too");
  const std::string& op = problem.node().op;
  const Tensor& x = problem.input(0);
  if (op == "LayerNormalization" || op == "RMSNormalization") {
    Shape axes = all_axes(x.rank());
    axes.erase(axes.begin(), axes.begin() + axis_of(problem, -1));
    return bind_standardization(problem, {problem, x.shape(), axes}, problem.input(1).shape(),
                                problem.has_input(2) ? problem.input(2).shape() : Shape());
  }
  const bool is_channels_last = op.starts_with("nhwc.");
  const int64_t channels = x.dim(is_channels_last ? -1 : 1);
  const int64_t groups = problem.attributes().integer("num_groups", channels);
  const int64_t pixels = x.count() / x.dim(0) / channels;
  const LineLayout layout = is_channels_last
                                ? LineLayout(problem, {x.dim(0), pixels, groups, channels / groups}, {1, 3})
                                : LineLayout(problem, {x.dim(0), groups, channels / groups, pixels}, {2, 3});
  Shape parameters = {groups, problem.input(1).count() / groups};
  if (!is_channels_last) parameters.push_back(1);
  return bind_standardization(problem, layout, parameters, parameters);
}

const GpuRow kNormalizationRow({.name = "cuda_normalize",
                                .operators = "LayerNormalization RMSNormalization InstanceNormalization "
                                             "GroupNormalization nhwc.InstanceNormalization nhwc.GroupNormalization",
                                .bind = bind_normalization,
                                .tolerance = 1e-6});

// The macros of kernels/reduce.cuh.
struct Reduction {
  std::string_view op;
  std::string_view term = "x";
  std::string_view result = "total";
  std::string_view combine = "a + b";
  std::string_view start = "0";
};

constexpr Reduction kReductions[] = {
    {"ReduceSum"},
    {"ReduceMean", "x", "total / LENGTH"},
    {"ReduceSumSquare", "x * x"},
    {"ReduceL1", "fabsf(x)"},
    {"ReduceL2", "x * x", "sqrtf(total)"},
    {"ReduceLogSum", "x", "logf(total)"},
    {"ReduceLogSumExp", "expf(x - peak)", "logf(total) + peak"},
    {"ReduceProd", "x", "total", "a * b", "1"},
    {"ReduceMax", "x", "total", "larger(a, b)", "-INFINITE"},
    {"ReduceMin", "x", "total", "smaller(a, b)", "INFINITE"},
};

Binding bind_reduction(const Problem& problem) {
  if (const auto refusal = refuse_lines(problem, 1)) return *refusal;
  const Shape axes = reduced_axes(problem);
  Shape output = problem.input(0).shape();
  for (const int64_t axis : axes) output[axis] = 1;
  const auto run = [output, layout = LineLayout(problem, problem.input(0).shape(), axes),
                    reduction =
                        *std::ranges::find(kReductions, problem.node().op, &Reduction::op)](const Operands& operands) {
    Launch launch = layout.launch("reduce", operands);
    layout.define_operand(launch, "OUTPUT", operands.outputs[0].data, output);
    launch.define("TERM", reduction.term);
    launch.define("RESULT", reduction.result);
    launch.define("COMBINE", reduction.combine);
    launch.define("START", reduction.start);
    launch.define("NEEDS_PEAK", reduction.op == "ReduceLogSumExp" ? 1 : 0);
    LaunchStream::of(operands).add(std::move(launch));
  };
  return {.run = run, .packed_inputs = cpu::constant_parameters(problem)};
}

const GpuRow kReductionRow({.name = "cuda_reduce",
                            .operators = "ReduceSum ReduceMean ReduceSumSquare ReduceL1 ReduceL2 ReduceLogSum "
                                         "ReduceLogSumExp ReduceProd ReduceMax ReduceMin",
                            .bind = bind_reduction,
                            .tolerance = 1e-6});

}  // namespace
}  // namespace jumar::cuda
