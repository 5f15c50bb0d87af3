#include "passes/infer_bodies.h"

#include <algorithm>

#include "ops/control/control_flow.h"
#include "ops/control/pieces.h"

namespace jumar {
namespace {

bool is_true(const Tensor& tensor) { return tensor.has_data() && tensor.to_integer() != 0; }

// A value that changes between iterations, whatever it starts as.
Tensor variable(const Tensor& tensor) { return tensor.present() ? Tensor::placeholder(tensor.type()) : Tensor(); }

// Each gives a type for every output that the node could have, of undefined element type where it is unknown.
class Inference {
 public:
  Inference(const Node& node, std::span<const Tensor> inputs, Folding folding, FoldCache* folds)
      : node_(node), inputs_(inputs), folding_(folding), folds_(folds) {}

  // A branch that cannot run on these shapes has no say: taking it is an error. Exporters of traced code write those.
  TensorTypes of_if() const {
    const auto first = infer_body(branch_of(node_, true), inputs_.subspan(1), folding_, folds_);
    const auto second = infer_body(branch_of(node_, false), inputs_.subspan(1), folding_, folds_);
    if (!first && !second) return {};
    TensorTypes types;
    for (size_t index = 0; index < node_.outputs.size(); ++index) {
      const TensorType& type = (first ? *first : *second)[index].type();
      types.push_back(!second || (*second)[index].type() == type ? type : TensorType());
    }
    return types;
  }

  TensorTypes of_loop() const {
    const LoopForm form(node_);
    std::vector<Tensor> known(inputs_.begin(), inputs_.end());
    known[0] = variable(form.iteration(0));
    known[1] = form.condition();
    const auto carried = std::span(known).subspan(LoopForm::kFirstCarried, form.carried);
    for (Tensor& tensor : carried) tensor = variable(tensor);
    const auto results = infer_body(form.body, known, folding_, folds_);
    if (!results) return {};

    TensorTypes types = steady_types(carried, std::span(*results).subspan(1));
    if (types.size() < form.carried) return {};
    const bool is_counted =
        inputs_[0].has_data() && (!inputs_[1].present() || is_true(inputs_[1])) && is_true(results->front());
    if (!is_counted) return types;
    const int64_t trips = std::max<int64_t>(inputs_[0].to_integer(), 0);
    for (const Tensor& piece : std::span(*results).subspan(1 + form.carried)) {
      types.push_back(with_axis(piece.type(), 0, trips));
    }
    return types;
  }

  TensorTypes of_scan() const {
    const ScanForm form(node_);
    if (form.is_batched) return {};
    const int64_t length = form.length(inputs_);
    std::vector<Tensor> known(inputs_.begin(), inputs_.end());
    const auto states = std::span(known).first(form.states);
    for (Tensor& tensor : states) tensor = variable(tensor);
    for (size_t index = 0; index < form.input_axes.size(); ++index) {
      Tensor& scanned = known[form.states + index];
      scanned = Tensor::placeholder(without_axis(scanned.type(), form.input_axes[index]));
    }
    const auto results = infer_body(form.body, known, folding_, folds_);
    if (!results) return {};

    TensorTypes types = steady_types(states, *results);
    if (types.size() < form.states) return {};
    for (size_t index = 0; index < form.output_axes.size(); ++index) {
      const Tensor& piece = (*results)[form.states + index];
      types.push_back(piece.present() ? with_axis(piece.type(), form.output_axes[index], length) : TensorType());
    }
    return types;
  }

 private:
  // The types of the leading values that an iteration leaves as they were.
  static TensorTypes steady_types(std::span<const Tensor> before, std::span<const Tensor> after) {
    TensorTypes types;
    for (size_t index = 0; index < before.size(); ++index) {
      if (!before[index].present() || before[index].type() != after[index].type()) break;
      types.push_back(before[index].type());
    }
    return types;
  }

  const Node& node_;
  std::span<const Tensor> inputs_;
  Folding folding_;
  FoldCache* folds_;
};

}  // namespace

void specialize(Graph& graph, std::span<const Tensor> known) {
  for (size_t index = 0; index < known.size(); ++index) {
    Port& port = graph.inputs[index];
    port.element = known[index].element();
    port.shape = known[index].shape();
    if (!known[index].has_data()) continue;
    graph.values[port.value].tensor = known[index];
    port.value = graph.add_value(port.name);
  }
}

std::optional<std::vector<Tensor>> infer_body(Graph body, std::span<const Tensor> known, Folding folding,
                                              FoldCache* folds) {
  specialize(body, known);
  try {
    propagate(body, folding, folds);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid && error.kind() != ErrorKind::unsupported) throw;
    return std::nullopt;
  }
  std::vector<Tensor> outputs;
  outputs.reserve(body.outputs.size());
  for (const Port& port : body.outputs) outputs.push_back(body.tensor(port.value));
  return outputs;
}

std::optional<TensorTypes> infer_control_flow(const Node& node, std::span<const Tensor> inputs, Folding folding,
                                              FoldCache* folds) try {
  const Inference inference(node, inputs, folding, folds);
  TensorTypes types;
  if (node.op == "If") types = inference.of_if();
  if (node.op == "Loop") types = inference.of_loop();
  if (node.op == "Scan") types = inference.of_scan();
  types.resize(node.outputs.size());
  for (size_t index = 0; index < types.size(); ++index) {
    if (node.outputs[index] == kNoValue) types[index] = {DataType::float32, {0}};
    if (types[index].element == DataType::undefined) return std::nullopt;
    Tensor::placeholder(types[index]);  // refuses an absurd shape
  }
  return types;
} catch (const Error& error) {
  node.rethrow(error);
}

}  // namespace jumar
