// Sees through the operators that only move data: what they give is their source, read at other strides.
#pragma once

#include <optional>
#include <vector>

#include "graph/graph.h"
#include "ops/fused/attention.h"

namespace jumar {

// The elements of a value in row-major order, as nested loops over another. It has no shape, so a reshape leaves it
// as it is. Each function is told the shape that the value has at that point, and gives false or nothing if the loops
// cannot be cut at its axes.
class StridedView {
 public:
  explicit StridedView(int64_t count) : loops_{{count, 1}} {}

  bool transpose(const Shape& shape, const Shape& order);
  bool broadcast(const Shape& shape, const Shape& target);
  // Becomes the view of the node's output `result`, if it is the view of the first input and the node only moves data.
  bool follow(const Graph& graph, const Node& node, ValueId result);

  std::optional<MatrixView> as_matrices(int64_t matrices, int64_t rows, int64_t columns) const;

 private:
  struct Loop {
    int64_t count;
    int64_t stride;
  };
  using Axes = std::vector<std::vector<Loop>>;

  std::optional<Axes> cut(const Shape& shape) const;
  void join(const Axes& axes);
  bool slice(const Shape& shape, int64_t axis, int64_t start, int64_t step, int64_t count);

  int64_t offset_ = 0;
  std::vector<Loop> loops_;  // the outermost first
};

// Whether StridedView::follow() knows the node's operator.
bool only_moves_data(const Node& node);

}  // namespace jumar
