// Convolutions, jumar.Linear and MatMul on the tensor cores: see kernels/product.cuh.
#include <algorithm>
#include <cmath>

#include "cpu/streaming.h"
#include "cuda/rows/layer_parts.h"
#include "cuda/rows/product_tiling.h"
#include "device/weight_store.h"
#include "ops/linear/matmul.h"

namespace jumar::cuda {
namespace {

// Larger weights would push each other out of the second-level cache before they are used.
constexpr int64_t kMostPrefetchedBytes = int64_t{16} << 20;

// Any of the operators as a batch of matrix products.
struct ProductForm {
  ProductSizes sizes;
  int64_t channels;  // of one tap; the depth is a multiple
  bool is_grouped;   // the matrices lie side by side in the rows of the input and the output
  Shape batch;
  Shape input_strides;  // along the batch
  // Of the weights as the node has them: along the batch, and from one tap, channel and column to the next.
  Shape weight_strides;
  int64_t tap_stride;
  int64_t channel_stride;
  int64_t column_stride;
  std::optional<Window> window;
  bool is_transposed = false;
  int exponent = 0;  // see weight_exponent()

  int64_t packed_count() const { return sizes.matrices * round_up(sizes.depth, 16) * sizes.columns; }
};

ProductForm matmul_form(const Call& call) {
  const Tensor& weights = call.input(1);
  if (call.node().op == "jumar.Linear") {
    const bool is_transposed = call.attributes().flag("transB");
    const int64_t depth = call.input(0).dim(-1);
    const int64_t columns = call.output(0).dim(-1);
    return {.sizes = {1, call.output(0).count() / columns, depth, columns},
            .channels = depth,
            .channel_stride = is_transposed ? 1 : columns,
            .column_stride = is_transposed ? depth : 1};
  }
  const MatMulGeometry geometry = resolve_matmul(call.input(0).shape(), weights.shape());
  return {.sizes = {element_count(geometry.batch), geometry.rows, geometry.depth, geometry.columns},
          .channels = geometry.depth,
          .batch = geometry.batch,
          .input_strides = geometry.a_strides,
          .weight_strides = geometry.b_strides,
          .channel_stride = geometry.columns,
          .column_stride = 1};
}

ProductForm convolution_form(const Call& call, const Window& window) {
  const bool is_transposed = call.node().op == "nhwc.ConvTranspose";
  const int64_t groups = call.attributes().integer("group", 1);
  const int64_t channels = call.input(0).dim(-1) / groups;
  const int64_t columns = call.output(0).dim(-1) / groups;
  const int64_t taps = element_count(window.kernel);
  const auto are_all = [](const Shape& values, int64_t wanted) {
    return std::ranges::count(values, wanted) == std::ssize(values);
  };
  const bool is_pointwise =
      taps == 1 && window.input == window.output && are_all(window.strides, 1) && are_all(window.pads_begin, 0);
  return {.sizes = {groups, call.output(0).count() / (groups * columns), taps * channels, columns},
          .channels = channels,
          .is_grouped = true,
          .batch = {groups},
          .input_strides = {channels},
          .weight_strides = {channels * columns * taps},
          .tap_stride = 1,
          .channel_stride = is_transposed ? columns * taps : taps,
          .column_stride = is_transposed ? taps : channels * taps,
          .window = is_pointwise ? std::nullopt : std::optional(window),
          .is_transposed = is_transposed};
}

bool packs_weights(const Problem& problem) { return problem.node().op != "MatMul" && problem.input(1).has_data(); }

// Packed weights are multiplied by two to this power. Float16's range then suits any layer, and in float32 the low
// parts of tiny weights are not subnormal.
int weight_exponent(const Problem& problem) {
  const auto largest_exponent = [&] {
    float largest = 0;
    for (const float weight : problem.input(1).values<float>()) {
      if (std::fabs(weight) > largest && std::isfinite(weight)) largest = std::fabs(weight);
    }
    return largest > 0 ? std::ilogb(largest) : 0;
  };
  const int largest = *problem.weights.study<int>(problem.input(1), "largest exponent", largest_exponent);
  return problem.precision == Precision::float16 ? std::min(14 - largest, 126) : std::max(-60 - largest, 0);
}

std::optional<ProductForm> product_form(const Problem& problem) {
  if (problem.input(0).count() == 0 || problem.input(1).count() == 0) return std::nullopt;
  const bool has_window = problem.node().op.starts_with("nhwc.");
  const std::optional<Window> window = has_window ? layer_window(problem) : std::nullopt;
  if (has_window && !window) return std::nullopt;
  ProductForm form = has_window ? convolution_form(problem, *window) : matmul_form(problem);
  form.sizes.format = data_type_named(to_string(problem.precision)).value();
  if (packs_weights(problem)) form.exponent = weight_exponent(problem);
  form.sizes.weight_bytes = packs_weights(problem) ? static_cast<int64_t>(size_of(form.sizes.format)) : 4;
  return form;
}

std::shared_ptr<const std::byte> upload_product_weights(const Problem& problem, const ProductForm& form) {
  const ProductSizes& sizes = form.sizes;
  const int64_t steps = divide_up(sizes.depth, 16);
  const float scale = std::ldexp(1.0F, form.exponent);
  const auto fill = [&](std::byte* target) {
    const float* source = problem.input(1).values<float>().data();
    problem.weights.pool().parallel_for(sizes.matrices * steps, [&](int64_t piece, int) {
      std::vector<float> step(sizes.columns * 16);
      const int64_t first = piece % steps * 16;
      const float* matrix = source + (form.is_grouped ? piece / steps * form.weight_strides[0] : 0);
      const int64_t count = std::min<int64_t>(16, sizes.depth - first);
      int64_t offsets[16];
      for (int64_t k = 0; k < count; ++k) {
        offsets[k] = (first + k) / form.channels * form.tap_stride + (first + k) % form.channels * form.channel_stride;
      }
      for (int64_t column = 0; column < sizes.columns; ++column) {
        for (int64_t k = 0; k < count; ++k)
          step[column * 16 + k] = matrix[column * form.column_stride + offsets[k]] * scale;
      }
      convert_elements(DataType::float32, step.data(), sizes.format,
                       target + piece * std::ssize(step) * sizes.weight_bytes, std::ssize(step));
    });
  };
  const std::string layout = fmt::format("{} steps of {} {} {} {}", sizes.format, sizes.matrices, form.channels,
                                         form.channel_stride, form.column_stride);
  return problem.weights.upload(*problem.device, problem.input(1), layout, form.packed_count() * sizes.weight_bytes,
                                fill);
}

void define_tiling(Launch& launch, const ProductTiling& tiling, const ProductSizes& sizes) {
  launch.blocks = tiling.blocks(sizes);
  launch.threads = tiling.threads();
  launch.cluster = tiling.splits;
  launch.shared_bytes = tiling.shared_bytes;
  launch.define("RESIDENT_BLOCKS", tiling.resident_blocks(sizes));
  launch.define("TILE_ROWS", tiling.rows);
  launch.define("TILE_COLUMNS", tiling.columns);
  launch.define("WARPS_DOWN", tiling.warps_down);
  launch.define("WARPS_ACROSS", tiling.warps_across);
  launch.define("WARPS_DEEP", tiling.warps_deep);
  launch.define("STEPS", tiling.steps);
  launch.define("STAGES", tiling.stages);
  launch.define("SPLITS", tiling.splits);
}

struct BoundProduct {
  ProductForm form;
  ProductTiling tiling;
  LayerEpilogue epilogue;
  Variation variation;
  bool is_dense;                             // a MatMul's operands, whose last axis need not be a row
  std::shared_ptr<const std::byte> weights;  // if they are packed

  void operator()(const Operands& given) const {
    const ProductSizes& sizes = form.sizes;
    const Operand input = is_dense ? Operand{given.inputs[0].data, sizes.depth} : given.inputs[0];
    const Operand output = is_dense ? Operand{given.outputs[0].data, sizes.columns} : given.outputs[0];
    const Operands operands{given.inputs, &output, nullptr, given.pool};
    Launch launch("product", variation);
    // What follows from constant weights does not vary.
    const auto width = [&](int64_t value) { return weights ? std::to_string(value) : launch.size(value); };
    define_tiling(launch, tiling, sizes);
    launch.define("FACTOR", type_name(sizes.format));
    launch.define("MATRICES", width(sizes.matrices));
    launch.define("ROWS", launch.size(sizes.rows));
    launch.define("DEPTH", width(sizes.depth));
    launch.define("COLUMNS", width(sizes.columns));
    launch.define("CHANNELS", form.channels == sizes.depth ? "DEPTH" : width(form.channels));
    launch.define("IS_GROUPED", form.is_grouped ? 1 : 0);
    launch.define("INPUT", launch.pointer(input.data, DataType::float32));
    launch.define("INPUT_PITCH", width(input.pitch));
    launch.define("INPUT_START(matrix)", launch.offset(form.batch, form.input_strides, "matrix"));
    launch.define("LEFT_LANES", form.channels % 4 == 0 && has_vector_rows(input) ? 4 : 1);
    if (form.window) define_window(launch, *form.window, form.is_transposed);
    define_weights(launch, operands);
    epilogue.define(launch, operands, sizes.columns % 4 == 0 && epilogue.has_vectors(operands) ? 4 : 1, width);
    LaunchStream::of(given).add(std::move(launch));
  }

  void define_weights(Launch& launch, const Operands& operands) const {
    launch.define("WEIGHT", type_name(weights ? form.sizes.format : DataType::float32));
    launch.define("UNSCALE", launch.number(std::ldexp(1.0F, -form.exponent)));
    if (weights) {
      launch.define("PACKED_WEIGHTS", launch.pointer(weights.get(), form.sizes.format));
      launch.define("PREFETCHED_BYTES", std::min(form.packed_count() * form.sizes.weight_bytes, kMostPrefetchedBytes));
      return;
    }
    launch.define("WEIGHTS", launch.pointer(operands.inputs[1].data, DataType::float32));
    const std::string start = launch.offset(form.batch, form.weight_strides, "matrix");
    const std::string down = launch.offset({form.sizes.depth / form.channels, form.channels},
                                           {form.tap_stride, form.channel_stride}, "depth");
    launch.define("WEIGHT_OFFSET(matrix, depth, column)",
                  fmt::format("({} + {} + (column) * {})", start, down, launch.size(form.column_stride)));
  }
};

Binding bind_product(const Problem& problem) {
  if (problem.input(0).element() != DataType::float32) return cpu::decline_type(problem.input(0));
  const std::optional<ProductForm> form = product_form(problem);
  if (!form) return decline(kNoLayerWindow);
  if (has_huge_tensor(problem) || form->packed_count() > INT32_MAX) return decline(kHugeTensor);
  const std::vector<ProductTiling> tilings = product_tilings(form->sizes, Gpu::of(problem).facts());
  const auto tiling =
      problem.variant.empty() ? tilings.begin() : std::ranges::find(tilings, problem.variant, &ProductTiling::name);
  if (tiling == tilings.end()) return decline("no such tile fits");
  const bool is_dense = problem.node().op == "MatMul";
  const bool packs = packs_weights(problem);
  return {.run = BoundProduct{*form, *tiling, LayerEpilogue(problem), problem.sizes, is_dense,
                              packs ? upload_product_weights(problem, *form) : nullptr},
          .note = fmt::format("{}, {}", tiling->name(), form->sizes.format),
          .packed_inputs = packs ? operand_bit(kWeightsInput) : 0,
          .pitched_inputs = is_dense ? 0 : kPitchedLayerInputs,
          .pitched_outputs = is_dense ? 0 : operand_bit(0)};
}

std::vector<std::string> product_variants(const Problem& problem) {
  std::vector<std::string> names;
  if (const std::optional<ProductForm> form = product_form(problem)) {
    for (const ProductTiling& tiling : product_tilings(form->sizes, Gpu::of(problem).facts())) {
      names.push_back(tiling.name());
    }
  }
  return names;
}

const GpuRow kProductRow({.name = "cuda_product",
                          .operators = "nhwc.Conv nhwc.ConvTranspose jumar.Linear MatMul",
                          .tier = Tier::tuned,
                          .bind = bind_product,
                          .tolerance = 5e-6,
                          .variants = product_variants});

}  // namespace
}  // namespace jumar::cuda
