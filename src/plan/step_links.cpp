#include "plan/step_links.h"

#include <algorithm>

namespace jumar {
namespace {

struct Use {
  int step = StepInfo::kNoStep;   // the last one that writes the value
  const Node* product = nullptr;  // its producer, if that takes an epilogue
  const Node* reader = nullptr;
  bool has_many_readers = false;
  bool is_output = false;
};

bool takes_epilogue(const Node& node) {
  return node.op == "nhwc.Conv" || node.op == "nhwc.ConvTranspose" || node.op == "jumar.Linear";
}

// The first operator of an element-wise step that reads this input.
const std::string& first_operator(const Node& node, size_t input) {
  if (node.op != "jumar.Elementwise") return node.op;
  const Graph& body = node.attributes.graph("body");
  const auto reads = [&](const Node& member) {
    return std::ranges::count(member.inputs, body.inputs[input].value) > 0;
  };
  return std::ranges::find_if(body.nodes, reads)->op;
}

// These follow the conditions in fuse_epilogues.cpp.
std::string obstacle(const Use& use, const std::string& op) {
  if (use.is_output) return "the value between them is an output of the model";
  if (use.has_many_readers) return "another step reads the value between them";
  if (use.product->attributes.has("activation")) return fmt::format("the {} comes after the activation", op);
  return fmt::format("this {} is not a bias, a residual or an activation that a product can apply", op);
}

std::vector<Use> find_uses(const Graph& graph) {
  std::vector<Use> uses(graph.values.size());
  for (const Port& port : graph.outputs) uses[port.value].is_output = true;
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) {
      if (id == kNoValue) continue;
      Use& use = uses[id];
      use.has_many_readers = use.has_many_readers || (use.reader != nullptr && use.reader != &node);
      use.reader = &node;
    }
    const Node& layer = node.op == "nhwc.Chain" ? node.attributes.graph("body").nodes.back() : node;
    if (takes_epilogue(layer)) uses[node.outputs[0]].product = &layer;
    // The layout pass gives an output the model's order of axes with a Transpose.
    if (node.op == "Transpose" && uses[node.outputs[0]].is_output) uses[node.inputs[0]].is_output = true;
  }
  return uses;
}

}  // namespace

void link_steps(const Graph& graph, const std::vector<bool>& is_step, std::span<StepInfo> infos) {
  std::vector<Use> uses = find_uses(graph);
  int steps = 0;
  for (size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    StepInfo& info = infos[index];
    const bool is_elementwise = node.op == "jumar.Elementwise" || operator_of(node).behaviour == Behaviour::elementwise;
    int latest = StepInfo::kNoStep;
    for (size_t input = 0; input < node.inputs.size(); ++input) {
      const ValueId id = node.inputs[input];
      const Use use = id == kNoValue ? Use() : uses[id];
      info.producers.push_back(use.step);
      const bool could_fuse = is_elementwise && use.product != nullptr && info.inputs[input] == info.outputs[0];
      // Only the producer that runs last could take the step in.
      if (use.step > latest) info.unfused = could_fuse ? obstacle(use, first_operator(node, input)) : "";
      latest = std::max(latest, use.step);
    }
    if (is_step[index]) latest = steps++;
    for (const ValueId id : node.outputs) {
      if (id != kNoValue) uses[id].step = latest;
    }
  }
}

}  // namespace jumar
