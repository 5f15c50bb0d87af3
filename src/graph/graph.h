// The model as nodes and values. Importers make it, passes rewrite it, a .om file stores it and the planner runs it.
// Graphs are values: a copy is independent, and shares only the constants' data, which nobody changes.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "graph/attributes.h"
#include "graph/dim.h"
#include "graph/precision.h"

namespace jumar {

// An index into Graph::values.
using ValueId = int32_t;
// An omitted optional input or output.
inline constexpr ValueId kNoValue = -1;

// The opset whose semantics the nodes that Jumar itself makes follow. Raising it means checking each of them.
inline constexpr int kBuilderOpset = 21;

// What changes from run to run in a value, while a model is prepared. Its `tensor` is then the example's placeholder.
struct Varying {
  Dims shape;
  // Only for a short value of fixed shape that follows from sizes. The tape computes it, and no node does.
  Dims elements;  // as bits_of() gives them
};

// Each element's bytes, as a number.
Shape bits_of(const Tensor& tensor);
Tensor from_bits(TensorType type, std::span<const int64_t> bits);

struct Value {
  std::string name;  // for messages only; it need not be unique
  // Absent while the type is unknown, a placeholder once it is known, and with data for a constant.
  Tensor tensor;
  std::shared_ptr<const Varying> varying;  // null if all is fixed

  bool is_constant() const { return tensor.has_data(); }
  bool is_taped() const { return varying && !varying->elements.empty(); }
  // Makes it taped, or a constant if none of them varies.
  void set_elements(TensorType type, Dims elements);
};

struct Node {
  std::string name;
  // ONNX's name, after its domain if that is not the default one: "Conv", "com.microsoft.FusedConv", "jumar.Conv".
  std::string op;
  int version = kBuilderOpset;  // the version of the operator's domain that the model imported
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  // A subgraph is closed: what it reads from outside are further inputs of its own, which the node passes last.
  Attributes attributes;
  std::vector<std::string> merged;  // names of the nodes that were fused into this one
  // Attributes that are lists of sizes, of which some vary. `attributes` has the example's.
  std::vector<std::pair<std::string, Dims>> varying;

  ValueId input(size_t index) const { return index < inputs.size() ? inputs[index] : kNoValue; }
  ValueId output(size_t index) const { return index < outputs.size() ? outputs[index] : kNoValue; }
  void set_sizes(std::string_view attribute, const Dims& sizes);
  std::string describe() const;                         // "Conv node 'conv1'"
  [[noreturn]] void rethrow(const Error& error) const;  // as a failure of this node
};

// An input or output as the user sees it. Ports carry the names, so a pass may point an output at any value.
struct Port {
  std::string name;
  ValueId value = kNoValue;
  DataType element = DataType::undefined;
  std::optional<Shape> shape;  // with kUnknownDim where it varies; nothing if even the rank is unknown
  std::string format;          // of an input, as atc's --input_format names it; it does not affect the computation
  std::string source;          // of an output: "node:index" in the original model
  // What the model calls each axis, such as "batch". Empty, or one for each axis with "" where it has no name.
  std::vector<std::string> axis_names;

  // Empty unless the axis varies and has a name.
  std::string_view axis_name(size_t axis) const {
    const bool is_named = shape && shape->size() == axis_names.size() && (*shape)[axis] == kUnknownDim;
    return is_named ? axis_names[axis] : std::string_view();
  }
  // The type, if all of it is known.
  std::optional<TensorType> static_type() const;
};

// A model's own keys and values, such as its class names.
using Metadata = std::vector<std::pair<std::string, std::string>>;

struct Graph {
  std::string name;
  std::vector<Value> values;
  std::vector<Node> nodes;  // each after the nodes that it reads from
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  Metadata metadata;
  Permission permission;  // of a whole model: a subgraph follows that of its owner

  ValueId add_value(std::string value_name, Tensor tensor = {});
  // What is known of a value; an absent tensor for kNoValue.
  const Tensor& tensor(ValueId id) const;
  bool is_constant(ValueId id) const { return tensor(id).has_data(); }
  std::vector<Tensor> tensors(const std::vector<ValueId>& ids) const;

  // A rewrite reads sizes through these, so that what it assumes of them is guarded. A rank or an element type never
  // varies, nor does anything about a constant.
  Dims dims(ValueId id) const;
  Dim dim(ValueId id, int64_t axis) const;
  Dim count(ValueId id) const;
  bool has_elements(ValueId id) const;  // its type is known, and no size is 0
  // As agree() in dim.h.
  bool same_shape(ValueId a, ValueId b) const;
  bool same_type(ValueId a, ValueId b) const;
  void set_type(ValueId id, DataType element, const Dims& shape);

  bool is_taped(ValueId id) const { return id != kNoValue && values[id].is_taped(); }
  Dims elements(ValueId id) const;  // of a constant or a taped value
};

}  // namespace jumar
