#include "ops/nn/operands.h"

#include <algorithm>

namespace jumar {

void require_one_element_type(const Call& call) {
  const DataType element = call.input(0).element();
  for (size_t index = 1; index < call.inputs().size(); ++index) {
    if (!call.has_input(index)) continue;
    require(call.input(index).element() == element, "input {} is {}, but must be {} like the first", index,
            call.input(index).element(), element);
  }
}

void require_broadcasts_to(const Tensor& input, const Shape& target, std::string_view what) {
  const Shape& shape = input.shape();
  const auto fits = [](int64_t size, int64_t wanted) { return size == wanted || size == 1; };
  require(shape.size() <= target.size() && std::equal(shape.rbegin(), shape.rend(), target.rbegin(), fits),
          "{} is {}, which does not broadcast to {}", what, shape, target);
}

std::vector<double> broadcast_values(const Tensor& input, const Shape& target) {
  const std::vector<double> values = input.to_vector<double>();
  const Shape strides = broadcast_strides(input.shape(), target);
  std::vector<double> repeated(element_count(target));
  Shape index(target.size());
  for (double& value : repeated) {
    value = values[offset_of(index, strides)];
    next_index(index, target);
  }
  return repeated;
}

int64_t multiply_add_flops(int64_t results, int64_t depth) {
  constexpr int64_t kMostProducts = int64_t{1} << 52;
  return 2 * (depth != 0 && results > kMostProducts / depth ? kMostProducts : results * depth);
}

}  // namespace jumar
