// Pad, and CenterCropPad, which is one.
#include "ops/tensor/pad.h"

#include <algorithm>

#include "graph/builder.h"
#include "ops/tensor/arguments.h"
#include "ops/tensor/copy.h"

namespace jumar {

Shape pad_amounts(const Call& call) {
  const int64_t rank = call.input(0).rank();
  const Shape pads = required_list(call, "pads", 1);
  const Shape axes = call.has_input(3) ? distinct_axes(list_input(call, 3), rank) : all_axes(rank);
  require(pads.size() == 2 * axes.size(), "the pads {} must be two for each of {} axes", pads, axes.size());
  for (const int64_t pad : pads)
    require(-kMaxElements <= pad && pad <= kMaxElements, "the pads {} are too large", pads);
  Shape amounts(2 * rank);
  for (size_t i = 0; i < axes.size(); ++i) {
    amounts[axes[i]] = pads[i];
    amounts[rank + axes[i]] = pads[axes.size() + i];
  }
  return amounts;
}

namespace {

// One axis: negative amounts crop it to `kept` elements from `first`, and positive ones then pad what is left.
struct PaddedAxis {
  int64_t first, kept, before, size;
};

std::vector<PaddedAxis> padded_axes(const Call& call) {
  const Tensor& data = call.input(0);
  const Shape amounts = pad_amounts(call);
  std::vector<PaddedAxis> axes;
  for (int64_t axis = 0; axis < data.rank(); ++axis) {
    const int64_t before = amounts[axis];
    const int64_t after = amounts[data.rank() + axis];
    const int64_t first = std::max<int64_t>(-before, 0);
    const int64_t kept = std::max<int64_t>(data.dim(axis) - first + std::min<int64_t>(after, 0), 0);
    axes.push_back({first, kept, before + first, before + data.dim(axis) + after});
    require(axes.back().size >= 0, "the pads {} crop more than there is of {}", amounts, data.shape());
  }
  return axes;
}

std::string_view mode_of(const Call& call) { return call.attributes().text("mode", "constant"); }

TensorTypes pad_shape(const Call& call) {
  // Some exporters write an omitted value as an empty tensor.
  if (call.has_input(2) && call.input(2).count() != 0) require_single(call, 2, {call.input(0).element()});
  Shape shape;
  for (const PaddedAxis& axis : padded_axes(call)) {
    require(axis.kept > 0 || axis.size == 0 || mode_of(call) == "constant", "mode '{}' cannot pad the empty axis {}",
            mode_of(call), shape.size());
    shape.push_back(axis.size);
  }
  return {{call.input(0).element(), shape}};
}

void pad_with_constant(const Call& call) {
  const Tensor& data = call.input(0);
  Tensor& output = call.output(0);
  const bool given = call.has_input(2) && call.input(2).count() != 0;
  fill(output, given ? call.input(2) : Tensor::scalar(call.attributes().real("value", 0), data.element()));
  Shape extent;
  Shape first;
  Shape before;
  for (const PaddedAxis& axis : padded_axes(call)) {
    if (axis.kept == 0) return;
    extent.push_back(axis.kept);
    first.push_back(axis.first);
    before.push_back(axis.before);
  }
  const Shape from = strides_of(data.shape());
  const Shape to = strides_of(output.shape());
  copy_box(extent, data, {from, offset_of(first, from)}, output, {to, offset_of(before, to)});
}

// The position inside [0, size) that stands for one that may be outside.
int64_t source_position(std::string_view mode, int64_t position, int64_t size) {
  if (mode == "edge" || size == 1) return std::clamp<int64_t>(position, 0, size - 1);
  const int64_t period = mode == "wrap" ? size : 2 * (size - 1);
  const int64_t phase = (position % period + period) % period;
  return phase < size ? phase : period - phase;
}

void pad(const Call& call) {
  const std::string_view mode = mode_of(call);
  if (mode == "constant") return pad_with_constant(call);
  const std::vector<PaddedAxis> axes = padded_axes(call);
  Tensor result = call.input(0);
  for (int64_t axis = result.rank() - 1; axis >= 0; --axis) {
    const auto [first, kept, before, size] = axes[axis];
    if (kept == size && size == result.dim(axis)) continue;
    Shape positions(size);
    for (int64_t i = 0; i < size; ++i) positions[i] = first + source_position(mode, i - before, kept);
    result = take(result, axis, positions);
  }
  call.output(0) = std::move(result);
}

const Registration kPad({
    .name = "Pad",
    .inputs = {1, 4},
    .attributes = "mode=constant|reflect|edge|wrap pads value",
    .shape = pad_shape,
    .reference = pad,
});

std::vector<ValueId> center_crop_pad(const Call& call, Builder& builder, const std::vector<ValueId>& inputs) {
  const Tensor& data = call.input(0);
  const Shape sizes = list_input(call, 1);
  const Shape axes = distinct_axes(call.attributes().integers("axes", all_axes(data.rank())), data.rank());
  require(sizes.size() == axes.size(), "the sizes {} do not fit the axes {}", sizes, axes);
  element_count(sizes);  // refuses a negative or absurd size
  Shape amounts(2 * data.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t growth = sizes[i] - data.dim(axes[i]);
    amounts[axes[i]] = growth / 2;
    amounts[data.rank() + axes[i]] = growth - growth / 2;
  }
  return {builder.add("Pad", {inputs[0], builder.list(amounts)})};
}

const Registration kCenterCropPad(
    {.name = "CenterCropPad", .inputs = {2}, .attributes = "axes", .expand = center_crop_pad});

}  // namespace
}  // namespace jumar
