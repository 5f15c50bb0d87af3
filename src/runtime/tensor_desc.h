// What a program says of a tensor, or is told of one: an aclTensorDesc. Plain data, held in Handles<TensorDesc>.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "runtime/handle.h"

namespace jumar::runtime {

// The only dimension of a shape whose rank is unknown.
inline constexpr int64_t kUnknownRank = -2;

// The least and the greatest size of a dimension; kUnknownDim where there is no bound.
using DimRange = std::array<int64_t, 2>;

struct TensorDesc {
  static constexpr const char* kNoun = "tensor description";

  DataType element = DataType::undefined;  // undefined for an optional input that is left out
  Shape shape;                             // may hold kUnknownDim, or be {kUnknownRank}
  std::string format = "ND";               // by name: "NCHW"
  std::string name;
  std::vector<DimRange> ranges;  // none, or one for each dimension

  // How the tensor lies in memory, where the program has said so.
  std::string storage_format;
  std::optional<Shape> storage_shape;

  Tensor constant;            // of an operator's input
  bool on_host = false;       // likewise
  bool was_inferred = false;  // an operator has filled the shape in, and the next may do so again
  void* address = nullptr;    // of the data, in a description that the library has made

  // The descriptions after this one, if it is the first of a list. They are destroyed with it.
  std::vector<Handle> rest_of_list;

  bool has_unknown_rank() const { return shape.size() == 1 && shape[0] == kUnknownRank; }
  bool is_concrete() const;
  // Fails unless the shape is concrete.
  TensorType type() const;
  DimRange range(size_t axis) const;
  // With each unknown dimension at the top of its range; 0 if that leaves one unknown.
  int64_t largest_count() const;

  // Each checks its argument. A shape of another rank drops the ranges, and any other shape drops the constant.
  void set_shape(Shape dims);
  void set_ranges(std::vector<DimRange> bounds);
  void set_constant(const void* data, size_t bytes);
};

// The first of a list, through which a program reaches and destroys them all; Handle::null for an empty list.
Handle add_tensor_descs(std::vector<TensorDesc> list);
Handle tensor_desc_at(Handle first, size_t index);
void destroy_tensor_desc(Handle desc);

}  // namespace jumar::runtime
