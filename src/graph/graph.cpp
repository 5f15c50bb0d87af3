#include "graph/graph.h"

#include <algorithm>
#include <cstring>

#include "base/limits.h"

namespace jumar {

Shape bits_of(const Tensor& tensor) {
  Shape bits(tensor.count());
  const size_t size = size_of(tensor.element());
  for (size_t index = 0; index < bits.size(); ++index) std::memcpy(&bits[index], tensor.data() + index * size, size);
  return bits;
}

Tensor from_bits(TensorType type, std::span<const int64_t> bits) {
  Tensor tensor(std::move(type));
  const size_t size = size_of(tensor.element());
  for (size_t index = 0; index < bits.size(); ++index) std::memcpy(tensor.data() + index * size, &bits[index], size);
  return tensor;
}

void Value::set_elements(TensorType type, Dims elements) {
  if (!varies(elements)) {
    tensor = from_bits(std::move(type), example_of(elements));
    varying = nullptr;
    return;
  }
  varying = std::make_shared<Varying>(Varying{to_dims(type.shape), std::move(elements)});
  tensor = Tensor::placeholder(std::move(type));
}

void Node::set_sizes(std::string_view attribute, const Dims& sizes) {
  attributes.set({attribute, example_of(sizes)});
  if (varies(sizes)) varying.emplace_back(attribute, sizes);
}

std::string Node::describe() const { return name.empty() ? op + " node" : fmt::format("{} node '{}'", op, name); }

void Node::rethrow(const Error& error) const {
  throw Error(error.kind(), describe() + ": " + error.what(), error.node().empty() ? name : error.node());
}

std::optional<TensorType> Port::static_type() const {
  if (element == DataType::undefined || !shape) return std::nullopt;
  for (const int64_t dim : *shape) {
    if (dim < 0) return std::nullopt;
  }
  return TensorType{element, *shape};
}

ValueId Graph::add_value(std::string value_name, Tensor tensor) {
  checkpoint();
  values.push_back({std::move(value_name), std::move(tensor)});
  return static_cast<ValueId>(values.size() - 1);
}

const Tensor& Graph::tensor(ValueId id) const {
  static const Tensor absent;
  return id == kNoValue ? absent : values[id].tensor;
}

std::vector<Tensor> Graph::tensors(const std::vector<ValueId>& ids) const {
  std::vector<Tensor> result;
  result.reserve(ids.size());
  for (const ValueId id : ids) result.push_back(tensor(id));
  return result;
}

Dims Graph::dims(ValueId id) const {
  return id != kNoValue && values[id].varying ? values[id].varying->shape : to_dims(tensor(id).shape());
}

Dim Graph::dim(ValueId id, int64_t axis) const {
  axis = normalize_axis(axis, tensor(id).rank());
  return values[id].varying ? values[id].varying->shape[axis] : tensor(id).shape()[axis];
}

Dim Graph::count(ValueId id) const {
  return id != kNoValue && values[id].varying ? product(values[id].varying->shape) : tensor(id).count();
}

bool Graph::has_elements(ValueId id) const {
  if (id == kNoValue || !values[id].varying) return tensor(id).count() > 0;
  return std::ranges::all_of(values[id].varying->shape, [](Dim size) { return size > 0; });
}

bool Graph::same_shape(ValueId a, ValueId b) const {
  if (tensor(a).shape() != tensor(b).shape()) return false;
  return a == kNoValue || b == kNoValue || (!values[a].varying && !values[b].varying) || agree(dims(a), dims(b));
}

bool Graph::same_type(ValueId a, ValueId b) const {
  return tensor(a).element() == tensor(b).element() && same_shape(a, b);
}

void Graph::set_type(ValueId id, DataType element, const Dims& shape) {
  values[id].tensor = Tensor::placeholder({element, example_of(shape)});
  values[id].varying = varies(shape) ? std::make_shared<Varying>(Varying{shape}) : nullptr;
}

Dims Graph::elements(ValueId id) const {
  return is_taped(id) ? values[id].varying->elements : to_dims(bits_of(tensor(id)));
}

}  // namespace jumar
