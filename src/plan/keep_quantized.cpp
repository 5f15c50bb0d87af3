// Between products, a quantised model dequantises, does something simple and quantises again. Where that only picks
// elements or maps each byte to another, no real number needs to exist.
#include <algorithm>
#include <cstring>
#include <map>
#include <numeric>

#include "ops/quantized/quantize.h"
#include "ops/registry.h"
#include "plan/quantized_weights.h"
#include "plan/rewrite.h"

namespace jumar {
namespace {

// How many of the node's first inputs hold the elements that it picks from; none if it computes new ones.
size_t picked_inputs(const Node& node) {
  if (node.outputs.size() != 1) return 0;
  if (node.op == "Concat") return node.inputs.size();
  const bool picks = node.op == "MaxPool" || node.op == "Transpose" || node.op == "Slice" || node.op == "Gather";
  return picks || operator_of(node).behaviour == Behaviour::view ? 1 : 0;
}

// Quantises the inputs of a node that picks elements, in place of its output, if they all were dequantised.
void quantize_before_picking(Graph& graph) {
  const Edges edges(graph);
  std::vector<Node> added;
  for (Node& quantize : graph.nodes) {
    if (!plain_quantization(&quantize, graph, "QuantizeLinear")) continue;
    Node* picker = edges.only_consumer(quantize.inputs[0]) != nullptr ? edges.producer(quantize.inputs[0]) : nullptr;
    if (picker == nullptr) continue;
    const std::span<ValueId> data = std::span(picker->inputs).first(picked_inputs(*picker));
    const auto is_dequantized = [&](ValueId id) {
      // A Gather may pick few elements from many, which are then not worth converting.
      const auto given = plain_quantization(edges.producer(id), graph, "DequantizeLinear");
      return given && (picker->op != "Gather" || given == plain_quantization(&quantize, graph, "QuantizeLinear"));
    };
    if (data.empty() || !std::ranges::all_of(data, is_dequantized)) continue;
    const DataType element = graph.tensor(quantize.outputs[0]).element();
    if (element == DataType::undefined) continue;
    for (ValueId& id : data) {
      Node& early = added.emplace_back(quantize);
      early.inputs[0] = id;
      early.outputs[0] = id = graph.add_value({}, Tensor::placeholder({element, graph.tensor(id).shape()}));
    }
    picker->outputs = quantize.outputs;
    absorb(*picker, quantize);
  }
  graph.nodes.insert(graph.nodes.end(), added.begin(), added.end());
  sort_nodes(graph);
}

Tensor all_bytes(DataType element) {
  std::vector<int32_t> patterns(256);
  std::iota(patterns.begin(), patterns.end(), 0);
  return Tensor::of({256}, patterns, element);
}

// Follows each 8-bit tensor through the element-wise nodes that depend on nothing else, with all its possible values.
class Tabulator {
 public:
  explicit Tabulator(Graph& graph) : graph_(graph) {}

  void visit(Node& node) {
    const bool quantizes = plain_quantization(&node, graph_, "QuantizeLinear").has_value();
    const bool dequantizes = plain_quantization(&node, graph_, "DequantizeLinear").has_value();
    if (node.outputs.size() != 1 || graph_.tensor(node.outputs[0]).count() == 0) return;
    if (!quantizes && !dequantizes && !is_real_map(node)) return;
    if (const ValueId bytes = node.inputs[0]; dequantizes && !graph_.is_constant(bytes) && !tables_.contains(bytes)) {
      tables_[bytes] = {bytes, all_bytes(graph_.tensor(bytes).element())};
    }
    const std::optional<Table> table = tabulate(node);
    if (!table) return;
    tables_[node.outputs[0]] = *table;
    if (!quantizes) return;
    const Tensor& unchanged = tables_[table->source].results;
    if (table->results.type() == unchanged.type() && std::memcmp(table->results.data(), unchanged.data(), 256) == 0) {
      node = {.op = "Identity", .inputs = {table->source}, .outputs = node.outputs};
    } else {
      node = {node.name,
              "jumar.Lookup",
              kBuilderOpset,
              {table->source, graph_.add_value({}, table->results)},
              node.outputs};
    }
  }

 private:
  struct Table {
    ValueId source = kNoValue;
    Tensor results;
  };

  // Integers are left out, since an operator may refuse one of their values that never occurs.
  bool is_real_map(const Node& node) const {
    return operator_of(node).behaviour == Behaviour::elementwise &&
           graph_.tensor(node.outputs[0]).element() == DataType::float32;
  }

  std::optional<Table> tabulate(const Node& node) const {
    ValueId source = kNoValue;
    std::vector<Tensor> inputs = graph_.tensors(node.inputs);
    for (size_t index = 0; index < inputs.size(); ++index) {
      if (node.inputs[index] == kNoValue) continue;
      if (inputs[index].has_data() && inputs[index].count() == 1) {
        inputs[index] = inputs[index].reshaped({});
        continue;
      }
      const auto found = tables_.find(node.inputs[index]);
      if (found == tables_.end() || (source != kNoValue && source != found->second.source)) return std::nullopt;
      source = found->second.source;
      inputs[index] = found->second.results;
    }
    if (source == kNoValue || graph_.tensor(source).shape() != graph_.tensor(node.outputs[0]).shape())
      return std::nullopt;
    return Table{source, evaluate(node, inputs)[0]};
  }

  Graph& graph_;
  std::map<ValueId, Table> tables_;
};

}  // namespace

void keep_quantized(Graph& graph) {
  if (std::ranges::count(graph.nodes, "QuantizeLinear", &Node::op) == 0) return;
  quantize_before_picking(graph);
  remove_dead(graph);
  Tabulator tabulator(graph);
  for (Node& node : graph.nodes) tabulator.visit(node);
  fold_constants(graph);
}

}  // namespace jumar
