#include "ops/tensor/arguments.h"

namespace jumar {

void require_type(const Call& call, size_t input, TypeSet types) {
  if (!call.has_input(input) || types.contains(call.input(input).element())) return;
  fail(ErrorKind::invalid, "input {} is {}, but must be {}", input, call.input(input).element(), to_string(types));
}

void require_single(const Call& call, size_t input, TypeSet types) {
  if (!call.has_input(input)) return;
  require_type(call, input, types);
  require(call.input(input).count() == 1, "input {} must be a single value, but is {}", input,
          call.input(input).type());
}

void require_one_type(const Call& call) {
  for (size_t index = 1; index < call.inputs().size(); ++index) {
    require(call.input(index).element() == call.input(0).element(), "its inputs must be of one type, but are {} and {}",
            call.input(0).element(), call.input(index).element());
  }
}

Shape list_input(const Call& call, size_t input) {
  require_type(call, input, kIndexTypes);
  require(call.input(input).rank() <= 1, "input {} must be a list, but is {}", input, call.input(input).type());
  return call.input(input).count() == 0 ? Shape() : call.value(input).to_vector<int64_t>();
}

std::optional<Shape> optional_list(const Call& call, std::string_view attribute, size_t input) {
  if (call.attributes().has(attribute)) {
    require(!call.has_input(input), "it has '{}' both as an attribute and as input {}", attribute, input);
    return call.attributes().integers(attribute);
  }
  if (call.has_input(input)) return list_input(call, input);
  return std::nullopt;
}

Shape required_list(const Call& call, std::string_view attribute, size_t input) {
  std::optional<Shape> list = optional_list(call, attribute, input);
  require(list.has_value(), "it needs '{}' as input {} or, in older opsets, as an attribute", attribute, input);
  return std::move(*list);
}

int64_t axis_of(const Call& call, int64_t fallback) {
  return normalize_axis(call.attributes().integer("axis", fallback), call.input(0).rank());
}

Shape distinct_axes(Shape axes, int64_t rank) {
  std::vector<bool> seen(rank);
  for (int64_t& axis : axes) {
    axis = normalize_axis(axis, rank);
    require(!seen[axis], "axis {} is named twice", axis);
    seen[axis] = true;
  }
  return axes;
}

Shape all_axes(int64_t rank) {
  Shape axes(rank);
  for (int64_t axis = 0; axis < rank; ++axis) axes[axis] = axis;
  return axes;
}

int64_t normalize_index(int64_t index, int64_t size) {
  require(-size <= index && index < size, "index {} is out of range for an axis of size {}", index, size);
  return index < 0 ? index + size : index;
}

}  // namespace jumar
