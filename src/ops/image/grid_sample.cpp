// Sampling at places that a tensor gives: GridSample, AffineGrid, which makes its grids, and DeformConv.
#include "graph/builder.h"
#include "ops/image/sampling.h"
#include "ops/nn/operands.h"
#include "ops/nn/window.h"
#include "ops/tensor/arguments.h"

namespace jumar {

GridRule::GridRule(const Attributes& attributes) : align_corners(attributes.flag("align_corners")) {
  const std::string_view mode = attributes.text("mode", "linear");
  taps = mode == "nearest" ? 1 : mode.ends_with("linear") ? 2 : 4;
  const std::string_view outside = attributes.text("padding_mode", "zeros");
  padding = outside == "zeros" ? Padding::zeros : outside == "border" ? Padding::border : Padding::reflection;
}

namespace {

TensorTypes grid_sample_shape(const Call& call) {
  require_type(call, 1, kFloats);
  const Tensor& x = call.input(0);
  const Tensor& grid = call.input(1);
  const Shape sizes = spatial_shape(x);
  require(grid.rank() == x.rank() && grid.dim(0) == x.dim(0) && grid.dim(-1) == std::ssize(sizes),
          "the grid is {}, but for the input {} it must be [batch, {} sizes, {}]", grid.shape(), x.shape(),
          sizes.size(), sizes.size());
  require(element_count(sizes) > 0, "the input {} has nothing to sample", x.shape());
  static_cast<void>(GridRule(call.attributes()));
  return {
      {x.element(), with_batch_and_channels(x.dim(0), x.dim(1), {grid.shape().begin() + 1, grid.shape().end() - 1})}};
}

void grid_sample(const Call& call) {
  const GridRule rule(call.attributes());
  const Shape sizes = spatial_shape(call.input(0));
  const int64_t rank = std::ssize(sizes);
  const int64_t channels = call.input(0).dim(1);
  const int64_t plane = element_count(sizes);
  const int64_t points = element_count(spatial_shape(call.output(0)));
  const bool doubles = call.input(1).element() == DataType::float64;
  const std::vector<double> x = call.input(0).to_vector<double>();
  const std::vector<double> grid = call.input(1).to_vector<double>();
  std::vector<double> y(call.output(0).count());
  std::vector<AxisTaps> axes(rank);
  const Shape neighbourhood(rank, rule.taps);
  Shape tap(rank);
  for (int64_t point = 0; point < call.input(0).dim(0) * points; ++point) {
    for (int64_t axis = 0; axis < rank; ++axis) {
      const double place = grid[point * rank + rank - 1 - axis];  // the grid names the last axis first
      axes[axis] = doubles ? rule.at(place, sizes[axis]) : rule.at(static_cast<float>(place), sizes[axis]);
    }
    do {
      int64_t offset = 0;
      double weight = 1;
      bool inside = true;
      for (int64_t axis = 0; axis < rank; ++axis) {
        inside = inside && axes[axis].positions[tap[axis]] != AxisTaps::kOutside;
        offset = offset * sizes[axis] + axes[axis].positions[tap[axis]];
        weight *= axes[axis].weights[tap[axis]];
      }
      const int64_t first = point / points * channels;
      for (int64_t channel = first; inside && channel < first + channels; ++channel) {
        y[channel * points + point % points] += weight * x[channel * plane + offset];
      }
    } while (next_index(tap, neighbourhood));
  }
  call.output(0).assign(y);
}

const Registration kGridSample({
    .name = "GridSample",
    .inputs = {2},
    .types = kFloats,
    .attributes = "align_corners mode=linear|nearest|cubic|bilinear|bicubic padding_mode=zeros|border|reflection",
    .shape = grid_sample_shape,
    .reference = grid_sample,
});

// The grid's coordinate for a position along an axis.
double normalized(int64_t position, int64_t size, bool align_corners) {
  if (align_corners && size > 1) return 2 * static_cast<double>(position) / static_cast<double>(size - 1) - 1;
  return static_cast<double>(2 * position + 1) / static_cast<double>(size) - 1;
}

std::vector<ValueId> expand_affine_grid(const Call& call, Builder& builder, const std::vector<ValueId>& inputs) {
  const Tensor& theta = call.input(0);
  const Shape size = list_input(call, 1);
  const int64_t rank = std::ssize(size) - 2;
  require((rank == 2 || rank == 3) && theta.shape() == Shape{size[0], rank, rank + 1},
          "theta is {} for the size {}, but must be [N,2,3] for [N,C,H,W] or [N,3,4] for [N,C,D,H,W]", theta.shape(),
          size);
  Shape sizes(size.begin() + 2, size.end());
  const int64_t count = element_count(sizes);
  const bool align_corners = call.attributes().flag("align_corners");
  std::vector<double> points(count * (rank + 1), 1);
  Shape position(rank);
  for (int64_t point = 0; point < count; ++point, next_index(position, sizes)) {
    for (int64_t axis = 0; axis < rank; ++axis) {
      points[point * (rank + 1) + rank - 1 - axis] = normalized(position[axis], sizes[axis], align_corners);
    }
  }
  const ValueId identity = builder.constant(Tensor::of({count, rank + 1}, points, theta.element()));
  sizes.insert(sizes.begin(), size[0]);
  sizes.push_back(rank);
  return {builder.reshape(builder.add("MatMul", {identity, builder.transpose(inputs[0], {0, 2, 1})}), sizes)};
}

const Registration kAffineGrid({
    .name = "AffineGrid",
    .inputs = {2},
    .types = kFloats,
    .attributes = "align_corners",
    .expand = expand_affine_grid,
});

// The grid, [images, taps, points, axes], of an ordinary convolution's taps moved by offsets of [images, taps, axes,
// points].
ValueId deformed_grid(Builder& builder, const Window& window, ValueId offsets, DataType element) {
  const int64_t rank = window.rank();
  const int64_t taps = element_count(window.kernel);
  const int64_t points = element_count(window.output);
  std::vector<double> undeformed(taps * rank * points);
  Shape tap(rank);
  Shape position(rank);
  for (int64_t k = 0; k < taps; ++k, next_index(tap, window.kernel)) {
    for (int64_t point = 0; point < points; ++point, next_index(position, window.output)) {
      for (int64_t axis = 0; axis < rank; ++axis) {
        const int64_t place =
            position[axis] * window.strides[axis] + tap[axis] * window.dilations[axis] - window.pads_begin[axis];
        undeformed[(k * rank + axis) * points + point] = normalized(place, window.input[axis], false);
      }
    }
  }
  std::vector<double> steps;
  for (const int64_t size : window.input) steps.push_back(2 / static_cast<double>(size));
  Shape reversed = all_axes(rank);
  std::ranges::reverse(reversed);

  ValueId grid = builder.cast(offsets, element);
  grid = builder.add("Mul", {grid, builder.constant(Tensor::of({rank, 1}, steps, element))});
  grid = builder.add("Add", {grid, builder.constant(Tensor::of({taps, rank, points}, undeformed, element))});
  return builder.transpose(builder.add("Gather", {grid, builder.list(reversed)}, {{"axis", 2}}), {0, 1, 3, 2});
}

// Samples what each tap sees into a channel of its own, which leaves a convolution of size 1.
std::vector<ValueId> expand_deform_conv(const Call& call, Builder& builder, const std::vector<ValueId>& inputs) {
  require_one_element_type(call);
  const Tensor& x = call.input(0);
  const Tensor& weights = call.input(1);
  const Window window = resolve_window(call.attributes(), spatial_shape(x), spatial_shape(weights));
  require(call.attributes().integers("kernel_shape", window.kernel) == window.kernel,
          "'kernel_shape' does not match the weights {}", weights.shape());
  const int64_t batch = x.dim(0);
  const int64_t channels = x.dim(1);
  const int64_t groups = call.attributes().integer("offset_group", 1);
  require(0 < groups && groups <= channels && channels % groups == 0,
          "'offset_group' is {}, but must divide the {} channels", groups, channels);
  const int64_t rank = window.rank();
  const int64_t taps = element_count(window.kernel);
  const int64_t points = element_count(window.output);
  const int64_t columns = element_count(Shape{channels, taps});
  const auto maps = [&](int64_t count) { return with_batch_and_channels(batch, count, window.output); };
  require(call.input(2).shape() == maps(groups * taps * rank), "the offsets are {}, but must be {}",
          call.input(2).shape(), maps(groups * taps * rank));

  const int64_t images = batch * groups;
  const ValueId grid = deformed_grid(builder, window, builder.reshape(inputs[2], {images, taps, rank, points}),
                                     x.element() == DataType::float64 ? x.element() : DataType::float32);
  Shape flat(rank + 1, 1);
  flat.front() = images;
  flat.back() = taps * points;
  Shape grid_shape = flat;
  grid_shape.push_back(rank);
  const ValueId planes = builder.reshape(inputs[0], with_batch_and_channels(images, channels / groups, window.input));
  ValueId samples = builder.add("GridSample", {planes, builder.reshape(grid, grid_shape)});
  if (call.has_input(4)) {
    require(call.input(4).shape() == maps(groups * taps), "the mask is {}, but must be {}", call.input(4).shape(),
            maps(groups * taps));
    flat.insert(flat.begin() + 1, 1);
    samples = builder.add("Mul", {samples, builder.reshape(inputs[4], flat)});
  }
  const Shape pointwise = with_batch_and_channels(weights.dim(0), weights.dim(1) * taps, Shape(rank, 1));
  std::vector<ValueId> operands = {builder.reshape(samples, maps(columns)), builder.reshape(inputs[1], pointwise)};
  if (call.has_input(3)) operands.push_back(inputs[3]);
  return {builder.add("Conv", operands, {{"group", call.attributes().integer("group", 1)}})};
}

const Registration kDeformConv({
    .name = "DeformConv",
    .inputs = {3, 5},
    .types = kFloats,
    .attributes = "dilations group kernel_shape offset_group pads strides",
    .expand = expand_deform_conv,
});

}  // namespace
}  // namespace jumar
