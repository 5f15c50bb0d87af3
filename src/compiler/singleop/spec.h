// One use of a single operator, as a program's call or an entry of atc's --singleop list states it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/attributes.h"

namespace jumar::singleop {

// An input or an output.
struct OperandSpec {
  DataType element = DataType::undefined;  // undefined for an optional one that is left out
  std::optional<Shape> shape;              // with kUnknownDim where it varies; nothing if even the rank is unknown
  std::string format = "ND";
  Tensor constant;       // of an input whose value is known
  bool on_host = false;  // whether the buffer is host memory

  bool present() const { return element != DataType::undefined; }
  bool is_concrete() const;
  // Whether the plan reads it from the caller's buffer.
  bool is_fed() const { return present() && !constant.present(); }
  TensorType type() const { return {element, *shape}; }  // if it is concrete
};

// From AscendCL's notation, in which the one dimension -2 stands for an unknown rank.
std::optional<Shape> shape_from_dims(const Shape& dims);

struct OpSpec {
  std::string op;
  std::vector<OperandSpec> inputs;  // neither list ends in an operand that is left out
  std::vector<OperandSpec> outputs;
  Attributes attributes;  // booleans are integers

  void drop_omitted_ends();
  bool has_concrete_inputs() const;
};

// Ascend has two kinds of attribute that ONNX lacks, and both are kept as tensors. An element type is an empty list of
// that type. A list of lists is a matrix or, if its rows differ in length, all their values in one list.
Attribute type_attribute(std::string_view name, DataType type);
std::optional<DataType> type_in(const Attribute& attribute);
Attribute rows_attribute(std::string_view name, const std::vector<Shape>& rows);

// Bytes that are equal exactly when the two arguments are.
std::string key_of(const OpSpec& spec);
std::string key_of(const Attribute& attribute);

std::string to_string(const OperandSpec& operand);  // "float16[2,8,8,3] NHWC"
std::string to_string(const OpSpec& spec);          // "Add(int32[8], int32[8]) -> int32[8]"

}  // namespace jumar::singleop
