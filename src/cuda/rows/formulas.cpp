#include "cuda/rows/formulas.h"

#include <algorithm>
#include <cmath>

#include "cuda/launch.h"

namespace jumar::cuda {
namespace {

constexpr TypeSet kNarrowFloats{DataType::float16, DataType::bfloat16, DataType::float32};

struct Formula {
  std::string_view op;
  std::string_view text;  // of {a}, {b} and {c}. An operator with more inputs than that folds them from the left.
  TypeSet types = kNarrowFloats;
  float alpha = 1;  // the attributes' defaults
  float beta = 0;
};

// Where CUDA's function errs by more than two units in the last place, it is computed in double precision.
constexpr Formula kFormulas[] = {
    {"Abs", "{a} <= 0 ? 0 - wrap({a}) : wrap({a})", kNumbers},
    {"Acos", "acosf({a})"},
    {"Acosh", "acosh((double){a})"},
    {"Add", "wrap({a}) + wrap({b})", kNumbers},
    {"And", "{a} && {b}", kBoolean},
    {"Asin", "asinf({a})"},
    {"Asinh", "asinh((double){a})"},
    {"Atan", "atanf({a})"},
    {"Atanh", "atanh((double){a})"},
    {"Cast", "{a}", kAnyType},
    {"Ceil", "ceilf({a})"},
    {"Celu", "{a} < 0 ? {alpha} * expm1f({a} / {alpha}) : {a}"},
    {"Clip", "clamp({a}, {alpha}, {beta})", kNumbers},
    {"Cos", "cosf({a})"},
    {"Cosh", "coshf({a})"},
    {"Div", "quotient({a}, {b})", kNumbers},
    {"Elu", "{a} < 0 ? {alpha} * expm1f({a}) : {a}"},
    {"Equal", "{a} == {b}", kAnyType},
    {"Erf", "erff({a})"},
    {"Exp", "expf({a})"},
    {"Floor", "floorf({a})"},
    {"Gelu", "0.5F * {a} * (1 + erff({a} * 0.70710678F))"},
    {"GeluTanh", "{a} * logistic({a} * fmaf(0.071354816F * {a}, {a}, 1.5957691F))"},
    {"Greater", "{a} > {b}", kNumbers},
    {"GreaterOrEqual", "{a} >= {b}", kNumbers},
    {"HardSigmoid", "clamp(fmaf({alpha}, {a}, {beta}), 0, 1)", kNarrowFloats, 0.2F, 0.5F},
    {"HardSwish", "{a} * clamp(fmaf({alpha}, {a}, {beta}), 0, 1)", kNarrowFloats, 1.0F / 6, 0.5F},
    {"IsNaN", "{a} != {a}", kFloats},
    {"LeakyRelu", "{a} < 0 ? {alpha} * {a} : {a}", kNarrowFloats, 0.01F},
    {"Less", "{a} < {b}", kNumbers},
    {"LessOrEqual", "{a} <= {b}", kNumbers},
    {"Log", "logf({a})"},
    {"Max", "larger({a}, {b})", kNumbers},
    {"Mean", "{a} + {b}"},
    {"Min", "smaller({a}, {b})", kNumbers},
    {"Mish", "{a} * tanhf(softplus({a}))"},
    {"Mul", "wrap({a}) * wrap({b})", kNumbers},
    {"Neg", "negated({a})", kNumbers},
    {"Not", "!{a}", kBoolean},
    {"Or", "{a} || {b}", kBoolean},
    {"PRelu", "{a} < 0 ? {b} * {a} : {a}"},
    {"Pow", "pow((double){a}, (double){b})"},
    {"Reciprocal", "1 / {a}"},
    {"Relu", "{a} < 0 ? 0 : {a}", kNumbers},
    {"Round", "rintf({a})"},
    {"Selu", "{beta} * ({a} > 0 ? {a} : {alpha} * expm1f({a}))", kNarrowFloats, 1.67326319F, 1.05070102F},
    {"Sigmoid", "logistic({a})"},
    {"Sign", "{a} > 0 ? 1 : {a} < 0 ? -1 : {a}", kFloats | kSigned},
    {"Sin", "sinf({a})"},
    {"Sinh", "sinh((double){a})"},
    {"Softplus", "softplus({a})"},
    {"Softsign", "{a} / (1 + fabsf({a}))"},
    {"Sqrt", "sqrtf({a})"},
    {"Sub", "wrap({a}) - wrap({b})", kNumbers},
    {"Sum", "wrap({a}) + wrap({b})", kNumbers},
    {"Swish", "{a} * logistic({alpha} * {a})"},
    {"Tan", "tan((double){a})"},
    {"Tanh", "tanhf({a})"},
    {"ThresholdedRelu", "{a} > {alpha} ? {a} : 0"},
    {"Where", "{a} ? {b} : {c}", kBoolean},
    {"Xor", "{a} != {b}", kBoolean},
};

const Formula* find_formula(std::string_view op) {
  const Formula* found = std::ranges::find(kFormulas, op, &Formula::op);
  return found != std::end(kFormulas) ? found : nullptr;
}

std::string filled(const Formula& formula, const std::vector<std::string>& terms, float alpha = 0, float beta = 0) {
  const auto term = [&](size_t index) { return terms[std::min(index, terms.size() - 1)]; };
  return "(" +
         fmt::format(fmt::runtime(formula.text), fmt::arg("a", term(0)), fmt::arg("b", term(1)), fmt::arg("c", term(2)),
                     fmt::arg("alpha", literal(alpha)), fmt::arg("beta", literal(beta))) +
         ")";
}

std::string clip_formula(const Call& call, std::span<const std::string> terms) {
  const auto bounded = [&](const std::string& x, std::string_view function, size_t input, std::string_view attribute) {
    if (!call.has_input(input) && !call.attributes().has(attribute)) return x;
    const std::string bound = call.has_input(input) ? terms[input] : literal(call.attributes().real(attribute));
    return fmt::format("{0}({1}, (decltype({1})){2})", function, x, bound);
  };
  return bounded(bounded(terms[0], "larger", 1, "min"), "smaller", 2, "max");
}

// For the exponents that models use, which need no logarithm.
std::optional<std::string> simple_power(const Call& call, const std::string& x) {
  if (!call.input(1).has_data() || call.input(1).count() != 1) return std::nullopt;
  const double exponent = call.input(1).to_double();
  if (exponent == 2) return fmt::format("({0} * {0})", x);
  if (exponent == 3) return fmt::format("({0} * {0} * {0})", x);
  if (exponent == -1) return fmt::format("(1 / {})", x);
  if (exponent == 0.5) return fmt::format("({0} == -INFINITE ? INFINITE : sqrtf({0} + 0))", x);
  return std::nullopt;
}

}  // namespace

std::string_view operators_with_formulas() {
  static const auto* const names = [] {
    auto* text = new std::string("jumar.Elementwise");
    for (const Formula& formula : kFormulas) *text += fmt::format(" {}", formula.op);
    return text;
  }();
  return *names;
}

std::optional<std::string> formula_of(const Call& call, std::span<const std::string> terms) {
  const std::string& op = call.node().op;
  const Attributes& attributes = call.attributes();
  const Formula* formula = find_formula(op == "Gelu" && attributes.text("approximate", "") == "tanh" ? "GeluTanh" : op);
  if (formula == nullptr || !formula->types.contains(call.input(0).element())) return std::nullopt;
  if (op == "Clip") return clip_formula(call, terms);
  if (op == "Sum" || op == "Mean" || op == "Max" || op == "Min") {
    std::string total = terms[0];
    for (const std::string& term : terms.subspan(1)) total = filled(*formula, {total, term});
    return op == "Mean" ? fmt::format("({} / {})", total, terms.size()) : total;
  }
  if (auto power = op == "Pow" ? simple_power(call, terms[0]) : std::nullopt) return power;
  return filled(*formula, {terms.begin(), terms.end()}, attributes.real("alpha", formula->alpha),
                attributes.real(op == "Selu" ? "gamma" : "beta", formula->beta));
}

std::string activation_formula(const Attributes& attributes, const std::string& slope) {
  if (!attributes.has("activation")) return "x";
  const std::string_view name = attributes.text("activation");
  return filled(*find_formula(name), {"x", slope}, name == "Swish" ? 1 : attributes.real("alpha", 0),
                attributes.real("beta", 0));
}

}  // namespace jumar::cuda
