#include <numbers>

#include "ops/elementwise/clip.h"
#include "plan/patterns.h"
#include "plan/rewrite.h"

namespace jumar {
namespace {

constexpr double kSixth = 1.0 / 6;
constexpr double kGeluScale = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr double kGeluCubic = 0.044715;

class Recognizer {
 public:
  explicit Recognizer(Graph& graph) : graph_(graph), patterns_(graph) {}

  void visit(Node& node) {
    if ((node.op != "Mul" && node.op != "Div") || !patterns_.gives_floats(node)) return;
    const Monomial product = patterns_.as_product(node);
    if (product.factors.size() == 1 && is_about(product.coefficient, kSixth)) {
      const ValueId x = shifted_relu6_argument(product.factors[0]);
      if (has_type_of(node, x)) patterns_.replace(node, "HardSigmoid", {x}, {{"alpha", 1.0F / 6}, {"beta", 0.5F}});
    } else if (product.factors.size() == 2) {
      if (!match_gated(node, product.coefficient, product.factors[0], product.factors[1])) {
        match_gated(node, product.coefficient, product.factors[1], product.factors[0]);
      }
    }
  }

 private:
  bool has_type_of(const Node& node, ValueId x) const {
    return graph_.tensor(x).type() == graph_.tensor(node.outputs[0]).type();
  }

  // coefficient * x * gate, where the gate is a function of x.
  bool match_gated(Node& node, double coefficient, ValueId x, ValueId gate) {
    if (!has_type_of(node, x)) return false;
    const Node* sigmoid = patterns_.private_producer(gate, "Sigmoid");
    const ValueId odd_part = patterns_.without_addend(gate, 1);
    const Node* erf = patterns_.private_producer(odd_part, "Erf");
    const Node* tanh = patterns_.private_producer(odd_part, "Tanh");

    if (coefficient == 1 && sigmoid != nullptr && sigmoid->inputs[0] == x) {
      patterns_.replace(node, "Swish", {x});
    } else if ((coefficient == 1 && is_hard_sigmoid(gate, x)) ||
               (is_about(coefficient, kSixth) && shifted_relu6_argument(gate) == x)) {
      patterns_.replace(node, "HardSwish", {x});
    } else if (coefficient == 0.5 && erf != nullptr &&
               patterns_.as_product(erf->inputs[0]).is(1 / std::numbers::sqrt2, x)) {
      patterns_.replace(node, "Gelu", {x});
    } else if (coefficient == 0.5 && tanh != nullptr && is_gelu_polynomial(tanh->inputs[0], x)) {
      patterns_.replace(node, "Gelu", {x}, {{"approximate", "tanh"}});
    } else {
      return false;
    }
    return true;
  }

  bool is_hard_sigmoid(ValueId id, ValueId x) const {
    const Node* node = patterns_.private_producer(id, "HardSigmoid");
    return node != nullptr && node->inputs[0] == x && is_about(node->attributes.real("alpha", 0), kSixth) &&
           node->attributes.real("beta", 0.5F) == 0.5F;
  }

  // The x of clip(x + 3, 0, 6).
  ValueId shifted_relu6_argument(ValueId id) const {
    const Node* clip = patterns_.private_producer(id, "Clip");
    if (clip == nullptr || !patterns_.has_constant_parameters(*clip)) return kNoValue;
    const std::vector<Tensor> inputs = graph_.tensors(clip->inputs);
    if (clip_bounds(Call(*clip, inputs)) != std::pair(0.0, 6.0)) return kNoValue;
    return patterns_.without_addend(clip->inputs[0], 3);
  }

  // sqrt(2 / pi) * (x + 0.044715 x^3), or the same with x taken out of the bracket.
  bool is_gelu_polynomial(ValueId id, ValueId x) const {
    const Monomial outer = patterns_.as_product(id);
    if (!is_about(outer.coefficient, kGeluScale)) return false;
    if (outer.factors.size() == 1) {
      const Node* sum = patterns_.private_producer(outer.factors[0], "Add");
      return sum != nullptr && (sum->inputs[0] == x || sum->inputs[1] == x) &&
             patterns_.as_product(Patterns::other_input(*sum, x)).is(kGeluCubic, x, 3);
    }
    if (outer.factors.size() != 2 || (outer.factors[0] != x && outer.factors[1] != x)) return false;
    const ValueId square = patterns_.without_addend(outer.factors[outer.factors[0] == x ? 1 : 0], 1);
    return square != kNoValue && patterns_.as_product(square).is(kGeluCubic, x, 2);
  }

  Graph& graph_;
  Patterns patterns_;
};

}  // namespace

void recognize_activations(Graph& graph) {
  Recognizer recognizer(graph);
  for (Node& node : graph.nodes) recognizer.visit(node);
  remove_dead(graph);
}

}  // namespace jumar
