#include "cpu/kernel_check.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "base/memory.h"
#include "device/weight_store.h"
#include "ops/example.h"
#include "ops/registry.h"
#include "support/amx_emulator.h"
#include "support/guarded_memory.h"

namespace {
std::atomic<int64_t> allocations;
}  // namespace

// Counted, because a kernel must not allocate.
void* operator new(size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(std::max<size_t>(bytes, 1))) return memory;
  throw std::bad_alloc();
}
void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return std::malloc(std::max<size_t>(bytes, 1)); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace jumar {
namespace {

// One way to place the operands.
struct Layout {
  Flush flush = Flush::end;
  bool wide_inputs = false;
  bool wide_outputs = false;
  bool is_strided = false;  // a wide operand has gaps along every axis, if the kernel allows that
  int in_place = -1;        // the input that shares the first output's memory
};

// An operand in guarded memory, with `gap` poisoned elements between its rows.
class Placed {
 public:
  Placed(const Tensor& tensor, int64_t gap, bool is_strided, Flush flush)
      : type_(tensor.type()),
        columns_(tensor.rank() == 0 ? 1 : tensor.dim(-1)),
        pitch_(columns_ + gap),
        strides_(is_strided ? spread_strides(tensor.shape(), gap) : Shape()),
        rows_(row_starts(tensor)),
        memory_(rows_.empty() ? 0 : bytes(rows_.back() + columns_), flush) {}

  Operand operand() const { return {memory_.data(), pitch_, strides_.empty() ? nullptr : strides_.data()}; }

  void write(const Tensor& tensor) {
    for (int64_t row = 0; row < std::ssize(rows_); ++row) {
      std::memcpy(memory_.data() + bytes(rows_[row]), tensor.data() + bytes(row * columns_), bytes(columns_));
    }
  }

  Tensor read() const {
    Tensor tensor(type_);
    for (int64_t row = 0; row < std::ssize(rows_); ++row) {
      std::memcpy(tensor.data() + bytes(row * columns_), memory_.data() + bytes(rows_[row]), bytes(columns_));
    }
    return tensor;
  }

  bool gaps_are_untouched() const {
    for (size_t row = 1; row < rows_.size(); ++row) {
      const std::span gap(memory_.data() + bytes(rows_[row - 1] + columns_), memory_.data() + bytes(rows_[row]));
      if (std::ranges::count(gap, GuardedMemory::kPoison) != std::ssize(gap)) return false;
    }
    return true;
  }

 private:
  static Shape spread_strides(Shape shape, int64_t gap) {
    for (size_t axis = 0; axis < shape.size(); ++axis) shape[axis] += axis + 1 == shape.size() ? gap : 1;
    return strides_of(shape);
  }

  Shape row_starts(const Tensor& tensor) const {
    Shape starts(tensor.count() == 0 ? 0 : tensor.count() / columns_);
    const Shape outer(tensor.shape().begin(), tensor.shape().end() - (tensor.rank() > 0 ? 1 : 0));
    Shape index(outer.size());
    for (int64_t row = 0; row < std::ssize(starts); ++row) {
      starts[row] = strides_.empty() ? row * pitch_ : offset_of(index, strides_);
      if (!strides_.empty()) next_index(index, outer);
    }
    return starts;
  }

  size_t bytes(int64_t elements) const { return elements * size_of(type_.element); }

  TensorType type_;
  int64_t columns_;
  int64_t pitch_;
  Shape strides_;
  Shape rows_;  // where each starts
  GuardedMemory memory_;
};

bool same_bytes(const Tensor& a, const Tensor& b) {
  return a.count() == 0 || std::memcmp(a.data(), b.data(), a.bytes()) == 0;
}

// Infinities and NaN must match exactly, whatever the tolerance.
void compare(const Tensor& actual, const Tensor& expected, double tolerance) {
  if (same_bytes(actual, expected)) return;
  const std::vector<double> got = actual.to_vector<double>();
  const std::vector<double> wanted = expected.to_vector<double>();
  double largest = 0;
  for (const double value : wanted) {
    if (std::isfinite(value) && std::fabs(value) > largest) largest = std::fabs(value);
  }
  const bool is_float = kFloats.contains(expected.element());
  const double allowed = is_float ? tolerance * largest : 0;
  const double* a = got.data();
  const double* b = wanted.data();
  for (int64_t i = 0, count = expected.count(); i < count; ++i) {
    if (a[i] == b[i] || std::fabs(a[i] - b[i]) <= allowed || (std::isnan(a[i]) && std::isnan(b[i]))) continue;
    fail(ErrorKind::internal, "element {} of {} is {}, but must be {} (within {})", i, expected.type(), a[i], b[i],
         allowed);
  }
  require(is_float, "the bytes of {} differ", expected.type());
}

std::vector<Tensor> run_in_layout(const Binding& binding, const KernelCase& problem, std::span<const Tensor> expected,
                                  const Layout& layout, ThreadPool& pool, bool may_allocate) {
  // The gaps differ, so that a kernel which takes one operand's pitch for another's fails.
  const auto gap = [](bool wide, OperandMask pitched, size_t index, int64_t least) -> int64_t {
    return wide && (pitched & operand_bit(index)) != 0 ? least + 2 * static_cast<int64_t>(index) : 0;
  };
  const auto is_strided = [&](OperandMask strided, size_t index) {
    return layout.is_strided && (strided & operand_bit(index)) != 0;
  };
  std::vector<std::unique_ptr<Placed>> placed_outputs(expected.size());
  std::vector<Operand> outputs(expected.size());
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (problem.node.outputs[index] == kNoValue) continue;
    placed_outputs[index] =
        std::make_unique<Placed>(expected[index], gap(layout.wide_outputs, binding.pitched_outputs, index, 4),
                                 is_strided(binding.strided_outputs, index), layout.flush);
    outputs[index] = placed_outputs[index]->operand();
  }
  std::vector<std::unique_ptr<Placed>> placed_inputs(problem.inputs.size());
  std::vector<Operand> inputs(problem.inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Tensor& input = problem.inputs[index];
    if (!input.present() || (binding.packed_inputs & operand_bit(index)) != 0) continue;
    placed_inputs[index] = std::make_unique<Placed>(input, gap(layout.wide_inputs, binding.pitched_inputs, index, 3),
                                                    is_strided(binding.strided_inputs, index), layout.flush);
    placed_inputs[index]->write(input);
    inputs[index] = placed_inputs[index]->operand();
  }
  if (layout.in_place >= 0) {
    const Tensor& input = problem.inputs[layout.in_place];
    require(input.bytes() == expected[0].bytes(), "an input that it may overwrite must have the output's size");
    placed_outputs[0]->write(input);
    inputs[layout.in_place].data = outputs[0].data;
    if (layout.wide_outputs) inputs[layout.in_place].pitch = outputs[0].pitch;
  }
  const GuardedMemory scratch(round_up(static_cast<int64_t>(binding.scratch_bytes), kAlignment), layout.flush);

  const int64_t allocations_before = allocations;
  binding.run({inputs.data(), outputs.data(), scratch.data(), pool});
  require(allocations == allocations_before || may_allocate, "it allocated while it ran");

  std::vector<Tensor> results(outputs.size());
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (!placed_outputs[index]) continue;
    results[index] = placed_outputs[index]->read();
    require(placed_outputs[index]->gaps_are_untouched(), "it wrote between the rows of output {}", index);
  }
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Placed* input = placed_inputs[index].get();
    if (input == nullptr) continue;
    require(same_bytes(input->read(), problem.inputs[index]) && input->gaps_are_untouched(), "it wrote to input {}",
            index);
  }
  return results;
}

std::vector<Layout> layouts_for(const Binding& binding, const KernelCase& problem, const Tensor& output) {
  std::vector<Layout> layouts = {{.flush = Flush::end}, {.flush = Flush::start}};
  if (binding.pitched_inputs != 0) layouts.push_back({.wide_inputs = true});
  if (binding.pitched_outputs != 0) layouts.push_back({.wide_outputs = true});
  if (binding.pitched_inputs != 0 && binding.pitched_outputs != 0) {
    layouts.push_back({.wide_inputs = true, .wide_outputs = true});
  }
  if (binding.strided_inputs != 0) layouts.push_back({.wide_inputs = true, .wide_outputs = true, .is_strided = true});
  for (int index = 0; index < std::ssize(problem.inputs); ++index) {
    const OperandMask bit = operand_bit(index);
    if ((binding.in_place_inputs & bit) == 0 || !problem.inputs[index].present()) continue;
    layouts.push_back({.in_place = index});
    if ((binding.pitched_inputs & bit) != 0 && (binding.pitched_outputs & 1) != 0 &&
        problem.inputs[index].shape() == output.shape()) {
      layouts.push_back({.wide_inputs = true, .wide_outputs = true, .in_place = index});
    }
  }
  return layouts;
}

}  // namespace

KernelCase KernelCase::parse(std::string_view example) {
  auto [graph, data] = parse_example(example);
  KernelCase problem{.node = graph.nodes[0]};
  for (const ValueId id : problem.node.inputs) problem.constant.push_back(graph.is_constant(id));
  for (size_t index = 0; index < data.size(); ++index) graph.values[graph.inputs[index].value].tensor = data[index];
  check_operators(graph);
  problem.inputs = graph.tensors(problem.node.inputs);
  return problem;
}

const Candidate& candidate_named(std::string_view name) {
  for (const Candidate* row : all_candidates()) {
    if (row->name == name) return *row;
  }
  fail(ErrorKind::invalid, "the kernel table has no row '{}'", name);
}

std::vector<Isa> isas_of(const Candidate& row) {
  std::vector<Isa> isas = supported_isas();
  std::erase(isas, Isa::amx);                     // for the other rows, it is avx512 again
  if (row.name == "lifted_weights") return isas;  // other CPUs do not need it, but can run it
  if ((row.suits != nullptr || row.name == "integer_product") && can_test_amx()) isas.push_back(Isa::amx);
  std::erase_if(isas, [&](Isa isa) { return row.suits != nullptr && !row.suits(isa); });
  return isas;
}

// Everything that the row sees here is a copy that dies on return, as a plan's graph does.
std::vector<Binding> bind_variants(const Candidate& row, const KernelCase& problem, Isa isa, ThreadPool& pool,
                                   bool may_decline) {
  const Node node = problem.node;  // NOLINT(performance-unnecessary-copy-initialization)
  const auto offered = candidates_for(node.op);
  require(std::ranges::find(offered, &row) != offered.end(), "{} is not among the row's operators", node.op);
  std::vector<Tensor> inputs(problem.inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Tensor& input = problem.inputs[index];
    if (input.present()) inputs[index] = problem.constant[index] ? input.clone() : Tensor::placeholder(input.type());
  }
  const std::optional<TensorTypes> types = infer_types(node, inputs);
  require(types.has_value(), "its output's shape depends on an input that is not constant");
  std::vector<Tensor> outputs(node.outputs.size());
  for (size_t index = 0; index < outputs.size(); ++index) outputs[index] = Tensor::placeholder((*types)[index]);
  WeightStore weights(pool);
  Problem asked{Call(node, inputs, outputs), isa, pool.size(), weights};
  asked.precision = row.precision;
  std::vector<Binding> bindings{row.bind(asked)};
  // On some CPUs a row leaves its example to a faster one, and takes it only as a variant.
  const std::string note = bindings[0].note;
  if (!bindings[0].run) bindings.clear();
  for (const std::string& variant : row.variants != nullptr ? row.variants(asked) : std::vector<std::string>()) {
    asked.variant = variant;
    Binding binding = row.bind(asked);
    binding.note += ", as variant " + variant;
    if (binding.run) bindings.push_back(std::move(binding));
  }
  require(may_decline || !bindings.empty(), "it declines: {}", note);
  return bindings;
}

Binding bind_case(const Candidate& row, const KernelCase& problem, Isa isa, ThreadPool& pool) {
  return bind_variants(row, problem, isa, pool)[0];
}

Tensor run_binding(const Binding& binding, const KernelCase& problem, std::span<const Tensor> expected,
                   ThreadPool& pool) {
  return run_in_layout(binding, problem, expected, layouts_for(binding, problem, expected[0]).back(), pool, true)[0];
}

void check_binding(const Binding& binding, const KernelCase& problem, std::span<const Tensor> expected,
                   double tolerance) {
  for (const Layout& layout : {Layout{.flush = Flush::start}, layouts_for(binding, problem, expected[0]).back()}) {
    const std::vector<Tensor> results = run_in_layout(binding, problem, expected, layout, ThreadPool::shared(), true);
    for (size_t index = 0; index < results.size(); ++index) {
      if (results[index].present()) compare(results[index], expected[index], tolerance);
    }
  }
}

void check_kernel(const Candidate& row, const KernelCase& problem) {
  check_kernel(row, problem, evaluate(problem.node, problem.inputs));
}

void check_kernel(const Candidate& row, const KernelCase& problem, const std::vector<Tensor>& expected) {
  static ThreadPool pools[] = {ThreadPool(1), ThreadPool(3)};
  for (const Isa isa : isas_of(row)) {
    for (ThreadPool& pool : pools) {
      pool.parallel_for(pool.size(), [](int64_t, int) {});  // starting the threads allocates
      std::string where = fmt::format("{}, {} threads", to_string(isa), pool.size());
      const size_t prefix = where.size();
      try {
        const std::vector<Binding> bindings = bind_variants(row, problem, isa, pool);
        for (const Binding& binding : bindings) {
          std::vector<Layout> layouts = layouts_for(binding, problem, expected[0]);
          // A variant gets only the last, which is the most demanding.
          if (&binding != bindings.data()) layouts.erase(layouts.begin(), layouts.end() - 1);
          for (const Layout& layout : layouts) {
            where.resize(prefix);
            where +=
                fmt::format(" ({}){}{}{}", binding.note, layout.wide_inputs ? ", pitched inputs" : "",
                            layout.wide_outputs ? ", pitched outputs" : "", layout.in_place >= 0 ? ", in place" : "");
            const std::vector<Tensor> results =
                run_in_layout(binding, problem, expected, layout, pool, row.tier == Tier::library);
            for (size_t index = 0; index < results.size(); ++index) {
              if (results[index].present()) compare(results[index], expected[index], row.tolerance);
            }
          }
        }
      } catch (const Error& error) {
        ADD_FAILURE() << where << ": " << error.what();
        break;
      }
    }
  }
}

}  // namespace jumar
