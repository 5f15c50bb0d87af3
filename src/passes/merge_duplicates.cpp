#include <numeric>
#include <unordered_map>

#include "graph/edit.h"
#include "ops/registry.h"
#include "passes/key.h"
#include "passes/rewrites.h"

namespace jumar {
namespace {

std::string key_of(const Node& node) {
  Key key;
  key.add(node.op);
  key.add(node.version);
  key.add(node.inputs);
  key.add(node.outputs.size());
  for (const ValueId id : node.outputs) key.add(id == kNoValue);
  key.add(node.attributes);
  return key.take();
}

}  // namespace

void merge_duplicates(Graph& graph) {
  std::vector<ValueId> kept(graph.values.size());
  std::iota(kept.begin(), kept.end(), 0);
  std::unordered_map<std::string, ValueId> constants;
  for (ValueId id = 0; id < std::ssize(kept); ++id) {
    if (!graph.is_constant(id) || graph.tensor(id).bytes() > kSmallConstant) continue;
    Key key;
    key.add(graph.tensor(id));
    kept[id] = constants.emplace(key.take(), id).first->second;
  }

  std::unordered_map<std::string, Node*> nodes;
  for (Node& node : graph.nodes) {
    for (ValueId& id : node.inputs) {
      if (id != kNoValue) id = kept[id];
    }
    // A subgraph may draw random numbers too.
    const Behaviour behaviour = operator_of(node).behaviour;
    if (behaviour == Behaviour::random || behaviour == Behaviour::control_flow || node.op == "Dropout") continue;
    const auto [first, is_new] = nodes.emplace(key_of(node), &node);
    if (is_new) continue;
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      if (node.outputs[index] != kNoValue) kept[node.outputs[index]] = first->second->outputs[index];
    }
    absorb(*first->second, node);
  }
  for (Port& port : graph.outputs) port.value = kept[port.value];
  remove_dead(graph);
}

}  // namespace jumar
