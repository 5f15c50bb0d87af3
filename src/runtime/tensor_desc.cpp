#include "runtime/tensor_desc.h"

#include <algorithm>

namespace jumar::runtime {

using Descs = Handles<TensorDesc>;

bool TensorDesc::is_concrete() const {
  return std::ranges::all_of(shape, [](int64_t size) { return size >= 0; });
}

TensorType TensorDesc::type() const {
  require(is_concrete(), "the tensor description has the shape {}, but every dimension must be known here", shape);
  return {element, shape};
}

DimRange TensorDesc::range(size_t axis) const {
  require(axis < shape.size() && !has_unknown_rank(), "there is no dimension {}: the shape is {}", axis, shape);
  if (shape[axis] >= 0) return {shape[axis], shape[axis]};
  return ranges.empty() ? DimRange{0, kUnknownDim} : ranges[axis];
}

int64_t TensorDesc::largest_count() const {
  if (element == DataType::undefined || has_unknown_rank()) return 0;
  Shape largest(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) largest[axis] = std::max<int64_t>(range(axis)[1], 0);
  return element_count(largest);
}

void TensorDesc::set_shape(Shape dims) {
  require(dims.size() <= kMaxRank, "a tensor has at most {} dimensions, not {}", kMaxRank, dims.size());
  if (dims != Shape{kUnknownRank}) {
    Shape known = dims;
    std::erase(known, kUnknownDim);
    element_count(known);  // refuses a negative or absurd size
  }
  if (dims.size() != shape.size()) ranges.clear();
  if (dims != shape) constant = {};
  shape = std::move(dims);
  was_inferred = false;
}

void TensorDesc::set_ranges(std::vector<DimRange> bounds) {
  require(bounds.size() == shape.size(), "the shape {} needs one range for each dimension, but was given {}", shape,
          bounds.size());
  for (const auto& [least, most] : bounds) {
    require(least >= kUnknownDim && (most == kUnknownDim || most >= least), "[{},{}] is not a range of sizes", least,
            most);
  }
  ranges = std::move(bounds);
}

void TensorDesc::set_constant(const void* data, size_t bytes) {
  require(element != DataType::undefined, "a constant needs a data type");
  const TensorType whole = type();
  require(bytes >= whole.bytes(), "a constant of type {} has {} bytes, but was given {}", whole, whole.bytes(), bytes);
  constant = whole.bytes() == 0 ? Tensor(whole) : Tensor::borrow(whole, data).clone();
}

Handle add_tensor_descs(std::vector<TensorDesc> list) {
  if (list.empty()) return Handle::null;
  const auto first = std::make_shared<TensorDesc>(std::move(list[0]));
  first->rest_of_list.clear();
  for (size_t index = 1; index < list.size(); ++index) {
    first->rest_of_list.push_back(Descs::add(std::make_shared<TensorDesc>(std::move(list[index]))));
  }
  return Descs::add(first);
}

Handle tensor_desc_at(Handle first, size_t index) {
  const std::vector<Handle>& rest = Descs::borrow(first).rest_of_list;
  require(index <= rest.size(), "there is no description {}: the list has {}", index, rest.size() + 1);
  return index == 0 ? first : rest[index - 1];
}

void destroy_tensor_desc(Handle desc) {
  const std::shared_ptr<TensorDesc> first = Descs::remove(desc);
  for (const Handle other : first->rest_of_list) {
    if (Descs::contains(other)) Descs::remove(other);
  }
}

}  // namespace jumar::runtime
