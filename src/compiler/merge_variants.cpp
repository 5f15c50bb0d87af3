#include "compiler/merge_variants.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "graph/builder.h"
#include "graph/edit.h"
#include "om/shape_limits.h"
#include "passes/key.h"

namespace jumar {
namespace {

// All but the constants' content and the sizes.
std::string structure_of(const Graph& graph) {
  Key key;
  for (const Value& value : graph.values) key.add(value.is_constant() ? value.tensor.rank() : -1);
  for (const Node& node : graph.nodes) {
    key.add(node.op);
    key.add(node.inputs);
    key.add(node.outputs);
    key.add(node.attributes);
  }
  return key.take();
}

bool are_equal(const Tensor& a, const Tensor& b) {
  return a.type() == b.type() && std::memcmp(a.data(), b.data(), a.bytes()) == 0;
}

ValueId add_table(Builder& builder, const std::vector<Shape>& rows) {
  Shape cells;
  for (const Shape& row : rows) cells.insert(cells.end(), row.begin(), row.end());
  return builder.constant(Tensor::of({std::ssize(rows), std::ssize(rows.front())}, cells));
}

// The row of `input_dims` that the inputs' shapes match. Without one it is past the end, so that a look-up fails.
ValueId add_index(Builder& builder, const std::vector<Shape>& input_dims) {
  std::vector<ValueId> shapes;
  shapes.reserve(builder.graph().inputs.size());
  for (const Port& port : builder.graph().inputs) shapes.push_back(builder.add("Shape", {port.value}));
  const ValueId dims = builder.add("Concat", shapes, {{"axis", 0}});
  const ValueId same = builder.cast(builder.add("Equal", {add_table(builder, input_dims), dims}), DataType::int64);
  const ValueId matches = builder.add("ReduceMin", {same, builder.list({1})}, {{"keepdims", 0}});
  const ValueId with_end = builder.add("Concat", {matches, builder.list({1})}, {{"axis", 0}});
  return builder.add("ArgMax", {with_end}, {{"keepdims", 0}});
}

ValueId add_choice(Builder& builder, ValueId index, const std::vector<Tensor>& choices) {
  std::vector<ValueId> pieces;
  std::vector<Shape> starts;
  std::vector<Shape> ends;
  std::vector<Shape> shapes;
  for (int64_t offset = 0; const Tensor& choice : choices) {
    pieces.push_back(builder.constant(choice.reshaped({choice.count()})));
    starts.push_back({offset});
    ends.push_back({offset += choice.count()});
    shapes.push_back(choice.shape());
  }
  const auto row_of = [&](const std::vector<Shape>& rows) {
    return builder.add("Gather", {add_table(builder, rows), index});
  };
  const ValueId all = builder.add("Concat", pieces, {{"axis", 0}});
  const ValueId flat = builder.add("Slice", {all, row_of(starts), row_of(ends)});
  return builder.add("Reshape", {flat, row_of(shapes)}, {{"allowzero", 1}});
}

}  // namespace

Graph merge_variants(size_t count, FunctionRef<Graph(size_t)> import_variant) {
  Graph graph = import_variant(0);
  const std::string structure = structure_of(graph);
  std::vector<Shape> input_dims(count);
  std::map<ValueId, std::vector<Tensor>> choices;
  for (size_t index = 0; index < count; ++index) {
    const Graph variant = index == 0 ? graph : import_variant(index);
    if (structure_of(variant) != structure) {
      fail(ErrorKind::unsupported, "the model's layers differ between its gears: convert it once for each size");
    }
    for (size_t input = 0; input < graph.inputs.size(); ++input) {
      const Shape& shape = *variant.inputs[input].shape;
      input_dims[index].insert(input_dims[index].end(), shape.begin(), shape.end());
      graph.inputs[input].shape = common_pattern(graph.inputs[input].shape, shape);
    }
    for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
      if (!graph.is_constant(id) || are_equal(graph.tensor(id), variant.tensor(id))) continue;
      choices.try_emplace(id, count, graph.tensor(id)).first->second[index] = variant.tensor(id);
    }
  }
  for (Value& value : graph.values) {
    if (!value.is_constant()) value.tensor = {};
  }

  Builder builder(graph);
  builder.set_name("gear of the input shapes");
  const ValueId index = add_index(builder, input_dims);
  for (const auto& [id, tensors] : choices) {
    add_choice(builder, index, tensors);
    graph.nodes.back().outputs = {id};
    graph.values[id].tensor = {};
  }
  sort_nodes(graph);
  return graph;
}

}  // namespace jumar
