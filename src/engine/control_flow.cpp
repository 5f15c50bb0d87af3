#include "engine/control_flow.h"

#include <algorithm>

#include "engine/program_cache.h"
#include "ops/control/control_flow.h"
#include "ops/control/pieces.h"
#include "passes/infer_bodies.h"

namespace jumar {
namespace {

using Tensors = std::vector<Tensor>;
using Inputs = std::span<const Tensor>;

// `constants` with all before `first` made absent.
Tensors only_from(Inputs constants, size_t first) {
  Tensors result(first);
  result.insert(result.end(), constants.begin() + static_cast<int64_t>(first), constants.end());
  return result;
}

// The types of the outputs of a body that never ran: as it would have given them, or else as it declares them.
TensorTypes types_without_a_run(const Graph& body, Tensors known, Inputs constants) {
  for (size_t index = 0; index < known.size(); ++index) {
    const bool is_tensor = known[index].present() && !known[index].is_sequence();
    if (constants[index].present()) {
      known[index] = constants[index];
    } else {
      known[index] = is_tensor ? Tensor::placeholder(known[index].type()) : Tensor();
    }
  }
  const Tensors inferred = infer_body(body, known, Folding::everything).value_or(Tensors(body.outputs.size()));
  TensorTypes types;
  for (size_t index = 0; index < inferred.size(); ++index) {
    TensorType& type = types.emplace_back(inferred[index].type());
    if (inferred[index].present()) continue;
    const Port& port = body.outputs[index];
    type = {port.element == DataType::undefined ? DataType::float32 : port.element, port.shape.value_or(Shape())};
    for (int64_t& dim : type.shape) dim = std::max<int64_t>(dim, 0);
  }
  return types;
}

class If {
 public:
  If(const Node& node, Inputs constants, const std::shared_ptr<Resources>& resources)
      : then_(branch_of(node, true), resources, Nested{constants.subspan(1)}),
        else_(branch_of(node, false), resources, Nested{constants.subspan(1)}) {}

  Tensors run(Inputs inputs) { return (inputs[0].to_integer() != 0 ? then_ : else_).run(inputs.subspan(1)); }

 private:
  ProgramCache then_;
  ProgramCache else_;
};

class Loop {
 public:
  Loop(const Node& node, Inputs constants, const std::shared_ptr<Resources>& resources)
      : node_(node),
        form_(node),
        constants_(body_constants(form_, constants)),
        body_(form_.body, resources, Nested{constants_}) {}

  Tensors run(Inputs inputs) {
    const int64_t trips = inputs[0].present() ? inputs[0].to_integer() : INT64_MAX;
    bool goes_on = !inputs[1].present() || inputs[1].to_integer() != 0;
    Tensors arguments(inputs.begin(), inputs.end());
    arguments[0] = form_.iteration(0);
    arguments[1] = constants_[1];
    const auto carried = std::span(arguments).subspan(LoopForm::kFirstCarried, form_.carried);
    const size_t first_stacked = 1 + form_.carried;
    std::vector<Tensors> pieces(form_.body.outputs.size() - first_stacked);

    int64_t iteration = 0;
    for (; iteration < trips && goes_on; ++iteration) {
      arguments[0] = form_.iteration(iteration);
      Tensors results = body_.run(arguments);
      // Without a condition input, the specification ignores this one. ONNX Runtime, which models are tried on, does
      // not.
      goes_on = results[0].to_integer() != 0;
      for (size_t index = 0; index < carried.size(); ++index) {
        carried[index] = std::move(results[1 + index]);
      }
      for (size_t index = 0; index < pieces.size(); ++index) {
        if (is_wanted(index)) pieces[index].push_back(std::move(results[first_stacked + index]));
      }
    }

    Tensors outputs(carried.begin(), carried.end());
    const bool needs_types = iteration == 0 && !pieces.empty();
    const TensorTypes types = needs_types ? types_without_a_run(form_.body, arguments, constants_) : TensorTypes();
    for (size_t index = 0; index < pieces.size(); ++index) {
      Tensor& output = outputs.emplace_back();
      if (!is_wanted(index)) continue;
      output = iteration == 0 ? Tensor(with_axis(types[first_stacked + index], 0, 0)) : stack(pieces[index], 0);
    }
    return outputs;
  }

 private:
  static Tensors body_constants(const LoopForm& form, Inputs constants) {
    Tensors result = only_from(constants, LoopForm::kFirstCarried + form.carried);
    result[1] = form.condition();
    return result;
  }
  bool is_wanted(size_t stacked) const { return node_.output(form_.carried + stacked) != kNoValue; }

  const Node& node_;
  LoopForm form_;
  Tensors constants_;
  ProgramCache body_;
};

class Scan {
 public:
  Scan(const Node& node, Inputs constants, const std::shared_ptr<Resources>& resources)
      : form_(node),
        constants_(only_from(constants.subspan(form_.is_batched ? 1 : 0), form_.first_captured())),
        body_(form_.body, resources, Nested{constants_}) {}

  Tensors run(Inputs inputs) {
    return form_.is_batched ? scan_batch(inputs[0], inputs.subspan(1)) : scan(inputs, form_.length(inputs));
  }

 private:
  // Over the first `length` positions of the scanned inputs.
  Tensors scan(Inputs inputs, int64_t length) {
    Tensors arguments(inputs.begin(), inputs.end());
    const auto states = std::span(arguments).first(form_.states);
    std::vector<Tensors> pieces(form_.output_axes.size());
    for (int64_t step = 0; step < length; ++step) {
      for (size_t index = 0; index < form_.input_axes.size(); ++index) {
        const int64_t position = form_.input_reversed[index] != 0 ? length - 1 - step : step;
        arguments[form_.states + index] = slice_at(inputs[form_.states + index], form_.input_axes[index], position);
      }
      Tensors results = body_.run(arguments);
      std::ranges::move(std::span(results).first(form_.states), states.begin());
      for (size_t index = 0; index < pieces.size(); ++index) {
        pieces[index].push_back(std::move(results[form_.states + index]));
      }
    }

    Tensors outputs(states.begin(), states.end());
    const TensorTypes types = length == 0 ? piece_types(arguments) : TensorTypes();
    for (size_t index = 0; index < pieces.size(); ++index) {
      const int64_t axis = form_.output_axes[index];
      if (form_.output_reversed[index] != 0) std::ranges::reverse(pieces[index]);
      outputs.push_back(length == 0 ? Tensor(with_axis(types[form_.states + index], axis, 0))
                                    : stack(pieces[index], axis));
    }
    return outputs;
  }

  TensorTypes piece_types(Tensors inputs) const {
    for (size_t index = 0; index < form_.input_axes.size(); ++index) {
      Tensor& scanned = inputs[form_.states + index];
      scanned = Tensor::placeholder(without_axis(scanned.type(), form_.input_axes[index]));
    }
    return types_without_a_run(form_.body, std::move(inputs), constants_);
  }

  // Opset 8 scans each entry of a batch on its own, and pads the shorter results with zeros.
  Tensors scan_batch(const Tensor& given_lengths, Inputs inputs) {
    const int64_t batch = inputs[form_.states].dim(0);
    require(batch > 0, "its batch is empty");
    for (const Tensor& input : inputs.first(form_.first_captured())) {
      require(input.has_data() && input.dim(0) == batch, "an input is {}, but the batch is {}", input.type(), batch);
    }
    const Shape lengths = given_lengths.present() ? given_lengths.to_vector<int64_t>() : Shape();
    require(!given_lengths.present() || std::ssize(lengths) == batch, "the lengths {} do not fit a batch of {}",
            lengths, batch);

    std::vector<Tensors> entries(form_.body.outputs.size());
    Tensors arguments(inputs.begin(), inputs.end());
    for (int64_t entry = 0; entry < batch; ++entry) {
      for (size_t index = 0; index < form_.first_captured(); ++index)
        arguments[index] = slice_at(inputs[index], 0, entry);
      const int64_t longest = form_.length(arguments);
      const int64_t length = lengths.empty() ? longest : lengths[entry];
      require(0 <= length && length <= longest, "a length of {} is outside a sequence of {}", length, longest);
      Tensors results = scan(arguments, length);
      for (size_t index = 0; index < results.size(); ++index) {
        if (index >= form_.states && length < longest) {
          const TensorType padding = with_axis(without_axis(results[index].type(), 0), 0, longest - length);
          results[index] = concatenate(Tensors{results[index], Tensor::zeros(padding)}, 0);
        }
        entries[index].push_back(std::move(results[index]));
      }
    }
    Tensors outputs;
    for (const Tensors& entry : entries) outputs.push_back(stack(entry, 0));
    return outputs;
  }

  ScanForm form_;
  Tensors constants_;
  ProgramCache body_;
};

class SequenceMap {
 public:
  // A tensor among the mapped inputs is the same for every item, like a captured one.
  SequenceMap(const Node& node, Inputs constants, const std::shared_ptr<Resources>& resources)
      : mapped_(mapped_inputs(node)),
        graph_(node.attributes.graph("body")),
        body_(graph_, resources, Nested{constants}) {}

  Tensors run(Inputs inputs) {
    const size_t length = inputs[0].items().size();
    Tensors arguments(inputs.begin(), inputs.end());
    std::vector<Tensors> items(graph_.outputs.size());
    for (size_t position = 0; position < length; ++position) {
      for (size_t index = 0; index < mapped_; ++index) {
        if (!inputs[index].is_sequence()) continue;
        const Tensors& own = inputs[index].items();
        require(own.size() == length, "its sequences have the lengths {} and {}", length, own.size());
        arguments[index] = own[position];
      }
      Tensors results = body_.run(arguments);
      for (size_t index = 0; index < items.size(); ++index) items[index].push_back(std::move(results[index]));
    }
    Tensors outputs;
    for (size_t index = 0; index < items.size(); ++index) {
      const DataType element = length > 0 ? items[index][0].element() : graph_.outputs[index].element;
      outputs.push_back(
          Tensor::sequence(element == DataType::undefined ? DataType::float32 : element, std::move(items[index])));
    }
    return outputs;
  }

 private:
  size_t mapped_;
  const Graph& graph_;
  ProgramCache body_;
};

// The runner may keep references into the node.
template <typename Runner>
Evaluation bind_runner(const std::shared_ptr<const Node>& node, Inputs constants,
                       const std::shared_ptr<Resources>& resources) {
  return [node, runner = std::make_shared<Runner>(*node, constants, resources)](Inputs inputs) {
    try {
      Tensors outputs = runner->run(inputs);
      outputs.resize(node->outputs.size());
      return outputs;
    } catch (const Error& error) {
      node->rethrow(error);
    }
  };
}

}  // namespace

Evaluation bind_control_flow(Node node, Inputs constants, const std::shared_ptr<Resources>& resources) {
  const auto kept = std::make_shared<const Node>(std::move(node));
  try {
    if (kept->op == "If") return bind_runner<If>(kept, constants, resources);
    if (kept->op == "Loop") return bind_runner<Loop>(kept, constants, resources);
    if (kept->op == "Scan") return bind_runner<Scan>(kept, constants, resources);
    return bind_runner<SequenceMap>(kept, constants, resources);
  } catch (const Error& error) {
    kept->rethrow(error);
  }
}

}  // namespace jumar
