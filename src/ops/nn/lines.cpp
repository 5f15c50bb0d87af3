#include "ops/nn/lines.h"

namespace jumar {

Lines lines_along(const Shape& shape, int64_t axis) {
  const int64_t rank = std::ssize(shape);
  axis = normalize_axis(axis, rank);
  return {element_count(shape, 0, axis), shape[axis], element_count(shape, axis + 1, rank)};
}

Lines lines_from(const Shape& shape, int64_t axis) {
  const Lines lines = lines_along(shape, axis);
  return {lines.outer, lines.length * lines.inner, 1};
}

Lines softmax_lines(const Call& call) {
  const Shape& shape = call.input(0).shape();
  if (call.version() >= 13) return lines_along(shape, call.attributes().integer("axis", -1));
  return lines_from(shape, call.attributes().integer("axis", 1));
}

std::vector<double> map_lines(const Tensor& tensor, const Lines& lines, FunctionRef<void(std::span<double>)> change) {
  std::vector<double> values = tensor.to_vector<double>();
  if (values.empty()) return values;
  std::vector<double> line(lines.length);
  for (int64_t outer = 0; outer < lines.outer; ++outer) {
    for (int64_t inner = 0; inner < lines.inner; ++inner) {
      double* first = values.data() + outer * lines.length * lines.inner + inner;
      for (int64_t i = 0; i < lines.length; ++i) line[i] = first[i * lines.inner];
      change(line);
      for (int64_t i = 0; i < lines.length; ++i) first[i * lines.inner] = line[i];
    }
  }
  return values;
}

}  // namespace jumar
