#include "plan/strided_view.h"

#include <algorithm>

#include "ops/registry.h"
#include "ops/tensor/slice.h"
#include "ops/tensor/transpose.h"

namespace jumar {

bool only_moves_data(const Node& node) {
  const Operator* row = find_operator(node.op);
  return (row != nullptr && row->behaviour == Behaviour::view) || node.op == "Transpose" || node.op == "Expand" ||
         node.op == "Slice" || node.op == "Split" || node.op == "Gather";
}

std::optional<StridedView::Axes> StridedView::cut(const Shape& shape) const {
  Axes axes(shape.size());
  auto next = loops_.begin();
  Loop rest{1, 0};
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    for (int64_t wanted = shape[axis]; wanted > 1; wanted /= axes[axis].back().count) {
      if (rest.count == 1) rest = *next++;
      const int64_t count = std::min(wanted, rest.count);
      if (wanted % count != 0 || rest.count % count != 0) return std::nullopt;
      rest.count /= count;
      axes[axis].push_back({count, rest.stride * rest.count});
    }
  }
  return axes;
}

void StridedView::join(const Axes& axes) {
  loops_.clear();
  for (const std::vector<Loop>& axis : axes) {
    for (const Loop& loop : axis) {
      if (!loops_.empty() && loops_.back().stride == loop.count * loop.stride) {
        loops_.back() = {loops_.back().count * loop.count, loop.stride};
      } else if (loop.count > 1) {
        loops_.push_back(loop);
      }
    }
  }
}

bool StridedView::transpose(const Shape& shape, const Shape& order) {
  const std::optional<Axes> axes = cut(shape);
  if (!axes) return false;
  Axes permuted;
  for (const int64_t axis : order) permuted.push_back((*axes)[axis]);
  join(permuted);
  return true;
}

bool StridedView::broadcast(const Shape& shape, const Shape& target) {
  if (element_count(shape) == element_count(target)) return true;
  std::optional<Axes> axes = cut(shape);
  if (!axes) return false;
  axes->insert(axes->begin(), target.size() - shape.size(), {});
  for (size_t axis = 0; axis < target.size(); ++axis) {
    if ((*axes)[axis].empty()) (*axes)[axis].push_back({target[axis], 0});
  }
  join(*axes);
  return true;
}

bool StridedView::slice(const Shape& shape, int64_t axis, int64_t start, int64_t step, int64_t count) {
  if (step < 0) return false;
  if (count == shape[axis]) return true;
  std::optional<Axes> axes = cut(shape);
  if (!axes || (*axes)[axis].size() != 1) return false;
  Loop& loop = (*axes)[axis][0];
  offset_ += start * loop.stride;
  loop = {count, loop.stride * step};
  join(*axes);
  return true;
}

bool StridedView::follow(const Graph& graph, const Node& node, ValueId result) {
  const std::vector<Tensor> inputs = graph.tensors(node.inputs);
  const Call call(node, inputs);
  Shape shape = inputs[0].shape();
  if (node.op == "Transpose") return transpose(shape, transpose_order(call));
  if (node.op == "Expand") return broadcast(shape, graph.tensor(result).shape());
  if (node.op == "Slice") {
    int64_t axis = 0;
    for (const auto& [start, step, count] : slice_ranges(call)) {
      if (!slice(shape, axis, start, step, count)) return false;
      shape[axis++] = count;
    }
    return true;
  }
  if (node.op != "Split" && node.op != "Gather") return only_moves_data(node);

  const int64_t axis = normalize_axis(node.attributes.integer("axis", 0), std::ssize(shape));
  if (node.op == "Gather") {
    if (!inputs[1].has_data() || inputs[1].count() != 1) return false;
    const int64_t index = inputs[1].to_integer();
    return index >= -shape[axis] && index < shape[axis] &&
           slice(shape, axis, (index + shape[axis]) % shape[axis], 1, 1);
  }
  int64_t start = 0;
  for (auto part = node.outputs.begin(); *part != result; ++part) {
    if (*part == kNoValue) return false;
    start += graph.tensor(*part).dim(axis);
  }
  return slice(shape, axis, start, 1, graph.tensor(result).dim(axis));
}

std::optional<MatrixView> StridedView::as_matrices(int64_t matrices, int64_t rows, int64_t columns) const {
  const std::optional<Axes> axes = cut({matrices, rows, columns});
  if (!axes || (*axes)[1].size() > 1 || (*axes)[2].size() > 1) return std::nullopt;
  const auto stride_of = [&](size_t axis) { return (*axes)[axis].empty() ? 1 : (*axes)[axis][0].stride; };
  MatrixView view{offset_, stride_of(1), stride_of(2)};
  for (const Loop& loop : (*axes)[0]) {
    view.batch.push_back(loop.count);
    view.batch_strides.push_back(loop.stride);
  }
  return view;
}

}  // namespace jumar
