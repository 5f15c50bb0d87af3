// Einsum, as matrix products. Each operand first loses its axes of size 1, which settles all broadcasting, and then its
// repeated labels and those that only it has. Then pairs are multiplied, the one with the smallest result first.
#include <algorithm>
#include <array>
#include <cctype>

#include "graph/builder.h"
#include "ops/tensor/arguments.h"

namespace jumar {
namespace {

// One character for each axis. The axes under an ellipsis count down to kLastBroadcastLabel, below all letters.
using Labels = std::string;
constexpr char kLastBroadcastLabel = '@';
// The search for the best pair is quadratic, and an equation may have any number of operands.
constexpr size_t kOperandsSearched = 8;

bool has(const Labels& labels, char label) { return labels.find(label) != Labels::npos; }

template <typename Predicate>
Labels those_of(Labels labels, const Predicate& is_kept) {
  std::erase_if(labels, [&](char label) { return !is_kept(label); });
  return labels;
}

int64_t letter_count(std::string_view term) {
  return std::ranges::count_if(term, [](unsigned char c) { return c < 128 && std::isalpha(c) != 0; });
}

Labels labels_of(std::string term, int64_t broadcast_axes) {
  const size_t ellipsis = term.find("...");
  require(std::ssize(term) == letter_count(term) + (ellipsis == std::string::npos ? 0 : 3),
          "the equation's term '{}' may hold only letters and one ellipsis", term);
  if (ellipsis == std::string::npos) return term;
  term.erase(ellipsis, 3);
  for (int64_t axis = 0; axis < broadcast_axes; ++axis) {
    term.insert(ellipsis, 1, static_cast<char>(kLastBroadcastLabel - axis));
  }
  return term;
}

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
};

Equation parse_equation(const Call& call) {
  std::string text(call.attributes().text("equation"));
  std::erase(text, ' ');
  const size_t arrow = text.find("->");
  std::vector<std::string> terms(1);
  for (const char c : text.substr(0, arrow)) {
    if (c == ',') {
      terms.emplace_back();
    } else {
      terms.back() += c;
    }
  }
  require(terms.size() == call.inputs().size(), "the equation '{}' has {} operands, but the node has {}", text,
          terms.size(), call.inputs().size());

  Equation equation;
  Labels all;
  int64_t broadcast_axes = 0;
  for (size_t index = 0; index < terms.size(); ++index) {
    const Tensor& input = call.input(index);
    const int64_t unnamed = input.rank() - letter_count(terms[index]);
    all += equation.inputs.emplace_back(labels_of(terms[index], unnamed));
    require(std::ssize(equation.inputs.back()) == input.rank(), "the equation's term '{}' does not fit the shape {}",
            terms[index], input.shape());
    broadcast_axes = std::max(broadcast_axes, unnamed);
  }
  if (arrow == std::string::npos) {
    equation.output = labels_of("...", broadcast_axes);
    for (char label = 'A'; label <= 'z'; ++label) {
      if (std::ranges::count(all, label) == 1) equation.output += label;
    }
    return equation;
  }
  equation.output = labels_of(text.substr(arrow + 2), broadcast_axes);
  for (const char label : equation.output) {
    require(has(all, label) && std::ranges::count(equation.output, label) == 1,
            "in the equation '{}', the output's label '{}' must appear there once, and in an operand", text, label);
  }
  return equation;
}

class Contraction {
 public:
  Contraction(Builder& builder, Labels output) : builder_(builder), output_(std::move(output)) { sizes_.fill(1); }

  void add_operand(ValueId value, const Labels& labels, const Tensor& tensor) {
    Term term{value, {}, tensor.has_data()};
    for (size_t axis = 0; axis < labels.size(); ++axis) {
      const char label = labels[axis];
      const int64_t size = tensor.shape()[axis];
      require(size == tensor.shape()[labels.find(label)], "the diagonal '{}' of {} is not square", label,
              tensor.shape());
      if (size == 1) continue;
      int64_t& known = sizes_[static_cast<uint8_t>(label)];
      require(known == 1 || known == size, "the axis '{}' has the sizes {} and {}",
              label <= kLastBroadcastLabel ? "..." : std::string(1, label), known, size);
      known = size;
      term.labels += label;
    }
    term.value = builder_.reshape(value, shape_of(term.labels));
    take_diagonals(term);
    count_uses(term.labels, 1);
    terms_.push_back(std::move(term));
  }

  ValueId finish() {
    count_uses(output_, 1);
    for (Term& term : terms_) sum_own_labels(term);
    while (terms_.size() > 1) {
      const auto [first, second] = cheapest_pair();
      terms_[first] = multiply(terms_[first], terms_[second]);
      terms_[second] = terms_.back();
      terms_.pop_back();
    }
    return arranged(terms_[0], output_, shape_of(output_));
  }

 private:
  struct Term {
    ValueId value;
    Labels labels;
    bool is_constant;
  };

  int64_t size_of_label(char label) const { return sizes_[static_cast<uint8_t>(label)]; }
  int64_t uses_of(char label) const { return uses_[static_cast<uint8_t>(label)]; }
  void count_uses(const Labels& labels, int change) {
    for (const char label : labels) uses_[static_cast<uint8_t>(label)] += change;
  }

  Shape shape_of(const Labels& labels) const {
    Shape shape;
    for (const char label : labels) shape.push_back(size_of_label(label));
    return shape;
  }

  // The term with its axes in the order that they have in `labels`, and then reshaped.
  ValueId arranged(const Term& term, const Labels& labels, const Shape& shape) {
    Shape order = all_axes(std::ssize(term.labels));
    std::ranges::sort(order, {}, [&](int64_t axis) { return labels.find(term.labels[axis]); });
    return builder_.reshape(std::ranges::is_sorted(order) ? term.value : builder_.transpose(term.value, order), shape);
  }

  // The diagonal of n x n elements is every (n + 1)th of them.
  void take_diagonals(Term& term) {
    for (const char label : Labels(term.labels)) {
      const Labels others = those_of(term.labels, [&](char other) { return other != label; });
      if (others.size() + 1 == term.labels.size()) continue;
      const int64_t size = size_of_label(label);
      Shape shape = shape_of(others);
      int64_t step = 0;
      shape.push_back(1);
      for (size_t repeat = others.size(); repeat < term.labels.size(); ++repeat) {
        step += shape.back();
        shape.back() *= size;
      }
      term.value = builder_.add("Slice", {arranged(term, others + label, shape), builder_.list({0}),
                                          builder_.list({INT64_MAX}), builder_.list({-1}), builder_.list({step})});
      term.labels = others + label;
    }
  }

  void sum_own_labels(Term& term) {
    Shape axes = all_axes(std::ssize(term.labels));
    std::erase_if(axes, [&](int64_t axis) { return uses_of(term.labels[axis]) > 1; });
    if (axes.empty()) return;
    term.value = builder_.add("ReduceSum", {term.value, builder_.list(axes)}, {{"keepdims", 0}});
    term.labels = those_of(term.labels, [&](char label) { return uses_of(label) > 1; });
  }

  struct Roles {
    Labels batch;
    Labels rows;
    Labels columns;
    Labels summed;

    Labels result() const { return batch + rows + columns; }
  };

  Roles roles_of(const Term& a, const Term& b) const {
    Roles roles;
    for (const char label : a.labels) {
      (!has(b.labels, label) ? roles.rows : uses_of(label) > 2 ? roles.batch : roles.summed) += label;
    }
    roles.columns = those_of(b.labels, [&](char label) { return !has(a.labels, label); });
    return roles;
  }

  std::pair<size_t, size_t> cheapest_pair() const {
    std::pair<size_t, size_t> best = {0, 1};
    double least = std::numeric_limits<double>::infinity();
    for (size_t second = 1; second < std::min(terms_.size(), kOperandsSearched); ++second) {
      for (size_t first = 0; first < second; ++first) {
        double count = 1;
        for (const int64_t size : shape_of(roles_of(terms_[first], terms_[second]).result())) {
          count *= static_cast<double>(size);
        }
        if (count >= least) continue;
        least = count;
        best = {first, second};
      }
    }
    return best;
  }

  Term multiply(Term a, Term b) {
    if (a.is_constant && !b.is_constant) std::swap(a, b);  // only a right operand is packed ahead of time
    const Roles roles = roles_of(a, b);
    const auto matrices = [&](const Term& term, const Labels& rows, const Labels& columns) {
      Shape shape = shape_of(roles.batch);
      shape.insert(shape.end(), {element_count(shape_of(rows)), element_count(shape_of(columns))});
      return arranged(term, roles.batch + rows + columns, shape);
    };
    const ValueId product =
        builder_.add(roles.summed.empty() ? "Mul" : "MatMul",
                     {matrices(a, roles.rows, roles.summed), matrices(b, roles.summed, roles.columns)});
    count_uses(roles.batch, -1);
    return {builder_.reshape(product, shape_of(roles.result())), roles.result(), a.is_constant && b.is_constant};
  }

  Builder& builder_;
  Labels output_;
  std::vector<Term> terms_;
  std::array<int64_t, 256> sizes_{};
  std::array<int64_t, 256> uses_{};  // in how many terms, the output among them, a label appears
};

std::vector<ValueId> expand_einsum(const Call& call, Builder& builder, const std::vector<ValueId>& inputs) {
  require_one_type(call);
  const Equation equation = parse_equation(call);
  // MatMul takes no narrow integers, and narrow floats would be rounded after every product.
  const DataType element = call.input(0).element();
  DataType wide = element;
  if (size_of(element) < 4) wide = kFloats.contains(element) ? DataType::float32 : DataType::int32;
  Contraction contraction(builder, equation.output);
  for (size_t index = 0; index < inputs.size(); ++index) {
    contraction.add_operand(builder.cast(inputs[index], wide), equation.inputs[index], call.input(index));
  }
  return {builder.cast(contraction.finish(), element)};
}

const Registration kEinsum({
    .name = "Einsum",
    .inputs = {1, kVariadic},
    .types = kNumbers,
    .attributes = "equation",
    .expand = expand_einsum,
});

}  // namespace
}  // namespace jumar
