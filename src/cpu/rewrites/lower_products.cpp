#include <utility>

#include "cpu/rewrites/rewrite.h"
#include "graph/builder.h"
#include "graph/edit.h"
#include "ops/contrib/low_bit.h"
#include "ops/registry.h"

namespace jumar {
namespace {

// Exporters often flatten the rows for a product and restore them after it. This is the reshape that does the latter,
// if there is one. The product takes its place, so that its epilogue can reach what follows.
Node* restoring_view(const Graph& graph, const Edges& edges, const Node& product) {
  Node* next = edges.only_consumer(product.outputs[0]);
  if (next == nullptr || operator_of(*next).behaviour != Behaviour::view) return nullptr;
  const Dims flat = graph.dims(product.outputs[0]);
  const Dims restored = graph.dims(next->outputs[0]);
  const Dims addend = graph.dims(product.input(2));
  const bool keeps_columns =
      flat.size() == 2 && restored.size() > 2 && agree(restored.back(), flat.back()) && flat.back() > 0;
  return keeps_columns && (addend.size() < 2 || agree(addend[0], 1)) ? next : nullptr;
}

// A MatMul is a Gemm without attributes.
void lower(Builder& builder, const Node& gemm, Node* view) {
  Graph& graph = builder.graph();
  const auto scaled = [&](ValueId id, const char* factor_name) {
    const float factor = gemm.attributes.real(factor_name, 1);
    return factor == 1 ? id : builder.add("Mul", {id, builder.scalar(factor)});
  };
  builder.set_name(gemm.name);
  const bool transposes_a = gemm.attributes.flag("transA");
  const ValueId result = (view != nullptr ? *view : gemm).outputs[0];
  ValueId a = transposes_a ? builder.transpose(gemm.inputs[0], {1, 0}) : gemm.inputs[0];
  if (view != nullptr) {
    Dims shape = graph.dims(result);
    shape.back() = graph.dim(gemm.inputs[0], transposes_a ? 0 : 1);
    a = builder.reshape_to(a, shape);
  }
  const ValueId product =
      builder.add("jumar.Linear", {a, gemm.inputs[1]}, {{"transB", gemm.attributes.integer("transB", 0)}});
  graph.nodes.back().merged = gemm.merged;
  if (view != nullptr) absorb(graph.nodes.back(), *view);
  ValueId y = scaled(product, "alpha");
  if (gemm.input(2) != kNoValue && gemm.attributes.real("beta", 1) != 0) {
    y = builder.add("Add", {y, scaled(gemm.inputs[2], "beta")});
  }
  graph.nodes.push_back({.op = "Identity", .inputs = {y}, .outputs = {result}});
}

// MatMulNBits, unless its rows are in another order than its blocks.
void lower_low_bits(Node& node) {
  if (node.input(4) != kNoValue) return;
  node.op = kLowBitLinear;
  node.inputs = {node.inputs[0], node.inputs[1], node.input(5), kNoValue, kNoValue, node.inputs[2], node.input(3)};
  node.attributes.erase("weight_prepacked");
}

}  // namespace

void lower_products(Graph& graph) {
  Builder builder(graph);
  const Edges edges(graph);
  for (Node& node : std::exchange(graph.nodes, {})) {
    const bool is_product = node.op == "Gemm" || (node.op == "MatMul" && graph.tensor(node.inputs[1]).rank() == 2);
    const bool gives_floats = graph.tensor(node.output(0)).element() == DataType::float32;
    if (node.op == "com.microsoft.MatMulNBits" && gives_floats) lower_low_bits(node);
    if (is_product && gives_floats) {
      lower(builder, node, restoring_view(graph, edges, node));
    } else if (!node.op.empty()) {
      graph.nodes.push_back(std::move(node));
    }
  }
}

}  // namespace jumar
