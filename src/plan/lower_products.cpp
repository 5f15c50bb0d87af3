#include <utility>

#include "graph/builder.h"
#include "plan/rewrite.h"

namespace jumar {
namespace {

void lower_gemm(Builder& builder, const Node& gemm) {
  const auto scaled = [&](ValueId id, const char* factor_name) {
    const float factor = gemm.attributes.real(factor_name, 1);
    return factor == 1 ? id : builder.add("Mul", {id, builder.scalar(factor)});
  };
  builder.set_name(gemm.name);
  const ValueId a = gemm.attributes.flag("transA") ? builder.transpose(gemm.inputs[0], {1, 0}) : gemm.inputs[0];
  const ValueId product =
      builder.add("jumar.Linear", {a, gemm.inputs[1]}, {{"transB", gemm.attributes.integer("transB", 0)}});
  builder.graph().nodes.back().merged = gemm.merged;
  ValueId y = scaled(product, "alpha");
  if (gemm.input(2) != kNoValue && gemm.attributes.real("beta", 1) != 0) {
    y = builder.add("Add", {y, scaled(gemm.inputs[2], "beta")});
  }
  builder.graph().nodes.push_back({.op = "Identity", .inputs = {y}, .outputs = gemm.outputs});
}

}  // namespace

void lower_products(Graph& graph) {
  Builder builder(graph);
  for (Node& node : std::exchange(graph.nodes, {})) {
    const bool gives_floats = graph.tensor(node.output(0)).element() == DataType::float32;
    if (gives_floats && node.op == "Gemm") {
      lower_gemm(builder, node);
      continue;
    }
    if (gives_floats && node.op == "MatMul" && graph.tensor(node.inputs[1]).rank() == 2) node.op = "jumar.Linear";
    graph.nodes.push_back(std::move(node));
  }
}

}  // namespace jumar
