// jumar.Attention: see kernels/attention.cuh.
#include "ops/fused/attention.h"

#include <algorithm>
#include <array>

#include "base/arithmetic.h"
#include "cuda/gpu.h"

namespace jumar::cuda {
namespace {

// A MatrixView as a View of [batch..., rows, columns], counted in a dense tensor whose rows are `width` long.
struct AttentionOperand {
  AttentionOperand(const MatrixView& view, int64_t rows, int64_t columns, const Tensor& tensor)
      : offset(view.offset),
        sizes(view.batch),
        strides(view.batch_strides),
        width(tensor.rank() > 0 ? tensor.dim(-1) : 1),
        element(tensor.element()) {
    sizes.insert(sizes.end(), {rows, columns});
    strides.insert(strides.end(), {rows > 1 ? view.row_stride : 0, columns > 1 ? view.column_stride : 0});
  }

  // Whether each axis goes either by whole rows of the tensor or within one, so that a pitch only changes strides.
  bool takes_pitch() const {
    int64_t last = offset % width;
    for (size_t axis = 0; axis < sizes.size(); ++axis) last += (sizes[axis] - 1) * (strides[axis] % width);
    return last < width;
  }

  View in(const Operand& operand) const {
    const auto pitched = [&](int64_t distance) { return distance / width * operand.pitch + distance % width; };
    View view(static_cast<const std::byte*>(operand.data) + pitched(offset) * size_of(element), element, sizes,
              strides);
    std::ranges::transform(strides, view.strides.begin(), pitched);
    return view;
  }

  int64_t offset;
  Shape sizes;
  Shape strides;
  int64_t width;
  DataType element;
};

// Its start for `matrix`, and its two strides.
std::array<std::string, 3> matrix_terms(Launch& launch, const View& view) {
  const auto batch = [](const Shape& all) { return Shape(all.begin(), all.end() - 2); };
  return {"&" + launch.element({view.data, view.element, batch(view.sizes), batch(view.strides)}, "matrix"),
          launch.size(view.strides.end()[-2]), launch.size(view.strides.back())};
}

void define_matrix(Launch& launch, std::string_view name, const View& view) {
  const auto [start, row_stride, column_stride] = matrix_terms(launch, view);
  const bool has_vectors = view.sizes.back() % 4 == 0 && view.has_vectors(4);
  launch.define(name, fmt::format("Matrix{{{}, {}, {}, {}}}", start, row_stride, column_stride, has_vectors));
}

std::string mask_statement(Launch& launch, const AttentionMask& mask, const View& view) {
  const auto [start, row_stride, column_stride] = matrix_terms(launch, view);
  const std::string entry = fmt::format("widen(({})[query * {} + key * {}])", start, row_stride, column_stride);
  if (mask.kind == AttentionMask::Kind::add) return fmt::format("score += {} * {}; ", literal(mask.value), entry);
  return fmt::format("if ({} == {}) score = {}; ", entry, mask.kind == AttentionMask::Kind::fill_where_true,
                     literal(mask.value));
}

// Warps share the keys only as far as the queries alone leave the card idle.
void share_attention_out(Launch& launch, const AttentionForm& form, const CardFacts& card) {
  const int64_t value_blocks = form.value_depth > 32 ? 2 : 1;
  const int64_t strips = form.matrices * divide_up(form.value_depth, 32 * value_blocks);
  const int64_t query_warps = strips * divide_up(form.queries, 16);
  int64_t key_warps = 1;
  while (key_warps < 8 && 16 * key_warps < form.keys && query_warps * key_warps <= 4 * card.multiprocessors) {
    key_warps *= 2;
  }
  const int64_t warps = std::max<int64_t>(key_warps, 4);
  launch.threads = 32 * warps;
  launch.blocks = strips * divide_up(form.queries, 16 * warps / key_warps);
  launch.shared_bytes = warps * 16 * (32 * value_blocks + 6) * 4;
  launch.define("RESIDENT_BLOCKS", launch.blocks <= 2 * card.multiprocessors ? 8 / warps : 3);
  launch.define("VALUE_BLOCKS", value_blocks);
  launch.define("KEY_WARPS", key_warps);
  launch.define("KEY_STEPS", form.keys > 16 * key_warps ? 2 : 1);
}

Binding bind_attention(const Problem& problem) {
  if (has_huge_tensor(problem)) return decline(kHugeTensor);
  const AttentionForm form = AttentionForm::read(problem.attributes());
  const MatrixView keys{form.key.offset, form.key.column_stride, form.key.row_stride, form.key.batch,
                        form.key.batch_strides};
  std::vector<AttentionOperand> inputs = {{form.query, form.queries, form.depth, problem.input(0)},
                                          {keys, form.keys, form.depth, problem.input(1)},
                                          {form.value, form.keys, form.value_depth, problem.input(2)}};
  for (const AttentionMask& mask : form.masks) {
    inputs.emplace_back(mask.view, form.queries, form.keys, problem.input(inputs.size()));
  }
  OperandMask pitched = 0;
  for (size_t index = 0; index < inputs.size(); ++index)
    pitched |= inputs[index].takes_pitch() ? operand_bit(index) : 0;

  const auto run = [form, inputs,
                    output = AttentionOperand(form.output, form.queries, form.value_depth, problem.output(0)),
                    is_exact = problem.precision == Precision::float32, card = Gpu::of(problem).facts(),
                    sizes = problem.sizes](const Operands& operands) {
    Launch launch("attention", sizes);
    share_attention_out(launch, form, card);
    launch.define("FACTOR", is_exact ? "float32" : "tf32");  // which has float16's bits, and cannot overflow
    launch.define("QUERIES", launch.size(form.queries));
    launch.define("KEYS", launch.size(form.keys));
    launch.define("DEPTH", form.depth);
    launch.define("VALUE_DEPTH", form.value_depth);
    launch.define("SCALE", literal(form.scale));
    launch.define("NAN_AS_ZERO", form.nan_as_zero ? 1 : 0);
    size_t index = 0;
    for (const char* name : {"QUERY_MATRIX", "KEY_MATRIX", "VALUE_MATRIX"}) {
      define_matrix(launch, name, inputs[index].in(operands.inputs[index]));
      ++index;
    }
    define_matrix(launch, "OUTPUT_MATRIX", output.in(operands.outputs[0]));
    std::string masks;
    for (const AttentionMask& mask : form.masks) {
      masks += mask_statement(launch, mask, inputs[index].in(operands.inputs[index]));
      ++index;
    }
    launch.define("APPLY_MASKS", masks);
    LaunchStream::of(operands).add(std::move(launch));
  };
  return {.run = run, .pitched_inputs = pitched};
}

const GpuRow kAttentionRow({.name = "cuda_attention",
                            .operators = "jumar.Attention",
                            .tier = Tier::tuned,
                            .bind = bind_attention,
                            .tolerance = 5e-6});

}  // namespace
}  // namespace jumar::cuda
