// How the reader closes subgraphs, which no command shows.
#include <gtest/gtest.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"
#include "import/onnx/importer.h"
#include "import/onnx/onnx.pb.h"
#include "passes/propagate.h"

namespace jumar {
namespace {

using onnx::GraphProto;
using onnx::NodeProto;

// Names are split by spaces, and every port is a float32 tensor.
void set_ports(GraphProto& graph, std::string_view inputs, std::string_view outputs) {
  const auto declare = [](onnx::ValueInfoProto& info, std::string_view name) {
    info.set_name(std::string(name));
    info.mutable_type()->mutable_tensor_type()->set_elem_type(1);
  };
  for (const std::string_view name : split(inputs, ' ')) declare(*graph.add_input(), name);
  for (const std::string_view name : split(outputs, ' ')) declare(*graph.add_output(), name);
}

NodeProto& add_node(GraphProto& graph, const char* output, const char* op, std::string_view inputs) {
  NodeProto& node = *graph.add_node();
  node.set_op_type(op);
  node.add_output(output);
  for (const std::string_view name : split(inputs, ' ')) node.add_input(std::string(name == "_" ? "" : name));
  return node;
}

GraphProto& add_body(NodeProto& node, const char* name, std::string_view inputs, std::string_view outputs) {
  onnx::AttributeProto& attribute = *node.add_attribute();
  attribute.set_name(name);
  set_ports(*attribute.mutable_g(), inputs, outputs);
  return *attribute.mutable_g();
}

// With a weight "w" of 10.
Graph import_graph(const GraphProto& graph) {
  onnx::ModelProto model;
  model.add_opset_import()->set_version(18);
  *model.mutable_graph() = graph;
  onnx::TensorProto& weight = *model.mutable_graph()->add_initializer();
  weight.set_name("w");
  weight.set_data_type(1);
  weight.add_float_data(10);

  const std::string path = fmt::format("{}subgraph_test_{}.onnx", testing::TempDir(), getpid());
  AtomicFile file(path);
  file.write(model.SerializeAsString());
  file.commit();
  Graph result = import_onnx(path);
  unlink(path.c_str());
  return result;
}

// With constants for inputs, propagation takes the branches and computes the output.
double fold(Graph graph, const std::vector<double>& inputs) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    graph.values[graph.inputs[index].value].tensor = Tensor::scalar(inputs[index]);
  }
  graph.inputs.clear();
  propagate(graph, Folding::everything);
  return graph.tensor(graph.outputs[0].value).to_double();
}

TEST(OnnxSubgraph, BranchesShareOneListOfCaptures) {
  GraphProto main;
  set_ports(main, "x p q", "y");
  NodeProto& outer = add_node(main, "y", "If", "p");
  NodeProto& inner = add_node(add_body(outer, "then_branch", "", "t"), "t", "If", "q");
  add_node(add_body(inner, "then_branch", "", "u"), "u", "Add", "later w");
  add_body(inner, "else_branch", "", "x");
  add_node(add_body(outer, "else_branch", "", "t"), "t", "Mul", "x w");
  add_node(main, "later", "Neg", "x");

  const Graph graph = import_graph(main);
  const Node& node = graph.nodes.at(1);
  EXPECT_EQ(node.inputs.size(), 4);  // p, and then x, q and later; the weight is copied in
  EXPECT_EQ(node.attributes.graph("then_branch").inputs.size(), 3);
  EXPECT_EQ(node.attributes.graph("else_branch").inputs.size(), 3);
  EXPECT_EQ(fold(graph, {3, 1, 1}), 7);
  EXPECT_EQ(fold(graph, {3, 1, 0}), 3);
  EXPECT_EQ(fold(graph, {3, 0, 1}), 30);
}

TEST(OnnxSubgraph, LoopPassesCapturesAfterCarriedValues) {
  GraphProto main;
  set_ports(main, "x step", "y");
  GraphProto& body = add_body(add_node(main, "y", "Loop", "w _ x"), "body", "i go x", "go next");
  add_node(body, "next", "Add", "x step");  // this x is the body's own

  const Graph graph = import_graph(main);
  const Node& loop = graph.nodes.at(0);
  ASSERT_EQ(loop.inputs.size(), 4);
  EXPECT_EQ(loop.inputs[1], kNoValue);
  EXPECT_EQ(loop.inputs[3], graph.inputs[1].value);
  const Graph& closed = loop.attributes.graph("body");
  ASSERT_EQ(closed.inputs.size(), 4);
  EXPECT_EQ(closed.inputs[2].name, "x");
  EXPECT_EQ(closed.inputs[3].name, "");
  EXPECT_EQ(closed.nodes.at(0).inputs, (std::vector{closed.inputs[2].value, closed.inputs[3].value}));
}

}  // namespace
}  // namespace jumar
