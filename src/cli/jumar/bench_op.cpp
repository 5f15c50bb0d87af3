// jumar bench --op: each kernel that accepts one operator, checked against the reference and then timed in turns.
#include <algorithm>
#include <list>
#include <map>

#include "analysis/difference.h"
#include "base/memory.h"
#include "base/stopwatch.h"
#include "bench.h"
#include "cpu/rewrites/rewrite.h"
#include "device/choice.h"
#include "device/weight_store.h"
#include "op_problem.h"
#include "ops/plugin/plugin.h"
#include "passes/quantized_weights.h"
#include "passes/simplify.h"
#include "report.h"

namespace jumar::cli {
namespace {

// A kernel's own tolerance is for its small tests, and the error of a sum grows with its length.
constexpr double kLeastTolerance = 1e-4;
// The kernels take turns this often, so that a change in the machine's load meets them all.
constexpr int64_t kRounds = 10;
// A sample repeats a quick kernel for this long, to be well above the clock's resolution.
constexpr double kShortestSampleMs = 0.02;

// A node of the operator as a plan would have it, with its inputs and the reference's results.
struct Part {
  const Node* node;
  std::vector<Tensor> known_inputs;  // with data only where it is constant
  std::vector<Tensor> inputs;
  std::vector<Tensor> expected;
  bool has_static_shapes;
};

std::vector<Operand> operands_of(std::span<Tensor> tensors) {
  std::vector<Operand> operands;
  for (Tensor& tensor : tensors) operands.push_back({tensor.data(), tensor.rank() == 0 ? 1 : tensor.dim(-1)});
  return operands;
}

class BoundPart {
 public:
  BoundPart(const Part& part, Binding binding) : part_(part), binding_(std::move(binding)), inputs_(part.inputs) {
    for (const Tensor& tensor : part.expected)
      outputs_.push_back(tensor.present() ? Tensor::zeros(tensor.type()) : Tensor());
    sources_ = operands_of(inputs_);
    targets_ = operands_of(outputs_);
    scratch_ = allocate(binding_.scratch_bytes);
  }

  void run(ThreadPool& pool) const { binding_.run({sources_.data(), targets_.data(), scratch_.get(), pool}); }

  // After a run.
  double error() const {
    double worst = 0;
    for (size_t index = 0; index < outputs_.size(); ++index) {
      if (part_.node->output(index) == kNoValue) continue;
      worst = std::max(worst, analysis::difference(outputs_[index], part_.expected[index]).relative_error);
    }
    return worst;
  }

 private:
  const Part& part_;
  Binding binding_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  std::vector<Operand> sources_;
  std::vector<Operand> targets_;
  std::shared_ptr<std::byte> scratch_;
};

struct Contender {
  std::string tier;
  std::string kernel;
  std::string note;
  double tolerance = kLeastTolerance;
  std::list<BoundPart> parts;
  double error = 0;
  int64_t repeats = 1;
  std::vector<double> samples;

  double sample(ThreadPool& pool) const {
    const Stopwatch watch;
    for (int64_t repeat = 0; repeat < repeats; ++repeat) {
      for (const BoundPart& part : parts) part.run(pool);
    }
    return watch.milliseconds() / static_cast<double>(repeats);
  }
  double median_ms() const { return quantile(samples, 0.5); }
};

class Contest {
 public:
  Contest(const OperatorProblem& problem, ThreadPool& pool)
      : graph_(problem.example.graph), options_{.pool = &pool, .device = &cpu_device()}, weights_(pool) {
    simplify(graph_);
    fold_constants(graph_);
    if (options_.isa != Isa::scalar) rewrite_for_cpu(graph_, pool.size(), nullptr);
    find_parts(problem);
    require(!parts_.empty(), "{} has nothing to time: with these inputs, a plan needs no step for it", problem.op);
    enter_kernels();
    Contender& reference = contenders.emplace_back();
    reference.tier = reference.kernel = is_plugin_operator(problem.op) ? "plugin" : to_string(Tier::reference);
    for (const Part& part : parts_) reference.parts.emplace_back(part, bind(part, nullptr));
  }

  void check() {
    for (Contender& contender : contenders) {
      contender.sample(*options_.pool);
      if (&contender == &contenders.back()) break;  // the reference, which for a random operator differs from itself
      for (const BoundPart& part : contender.parts) contender.error = std::max(contender.error, part.error());
      if (contender.error <= contender.tolerance) continue;
      fail(ErrorKind::internal, "the kernel {} is off the reference by a relative error of {:.1e}, beyond its {:.1e}",
           contender.kernel, contender.error, contender.tolerance);
    }
  }

  void time(const BenchOptions& options) {
    ThreadPool& pool = *options_.pool;
    const double turn_ms = options.seconds * 1e3 / static_cast<double>(kRounds * contenders.size());
    std::map<const Contender*, double> spent_ms;
    for (int64_t round = 1; round <= kRounds; ++round) {
      for (Contender& contender : contenders) {
        const int64_t fewest = ((options.runs > 0 ? options.runs : kFewestRuns) * round + kRounds - 1) / kRounds;
        const auto goes_on = [&] {
          if (std::ssize(contender.samples) < fewest) return true;
          return options.runs == 0 && spent_ms[&contender] < turn_ms * round &&
                 std::ssize(contender.samples) < kMostRuns;
        };
        const ThreadPool::KeepAwake awake(pool);
        while (goes_on()) {
          const double sample_ms = contender.samples.emplace_back(contender.sample(pool)) * contender.repeats;
          spent_ms[&contender] += sample_ms;
          if (sample_ms < kShortestSampleMs) contender.repeats *= 2;
        }
      }
    }
    for (Contender& contender : contenders) std::ranges::sort(contender.samples);
  }

  std::list<Contender> contenders;  // in the order in which a plan asks them
  std::vector<std::string> declined;
  Cost cost;

 private:
  // A model changes its layout once for many operators, so the Transposes around one are left out.
  void find_parts(const OperatorProblem& problem) {
    std::vector<Tensor> values;
    values.reserve(graph_.values.size());
    for (const Value& value : graph_.values) values.push_back(value.tensor);
    for (size_t index = 0; index < graph_.inputs.size(); ++index) {
      values[graph_.inputs[index].value] = problem.example.inputs[index];
    }
    const bool changes_layout =
        std::ranges::any_of(graph_.nodes, [](const Node& node) { return node.op.starts_with("nhwc."); });
    for (const Node& node : graph_.nodes) {
      Part part{.node = &node, .known_inputs = graph_.tensors(node.inputs)};
      for (const ValueId id : node.inputs) part.inputs.push_back(id == kNoValue ? Tensor() : values[id]);
      part.expected = evaluate(node, part.inputs);
      part.has_static_shapes =
          std::ranges::all_of(node.outputs, [&](ValueId id) { return id == kNoValue || graph_.tensor(id).present(); });
      for (size_t index = 0; index < node.outputs.size(); ++index) {
        if (node.outputs[index] != kNoValue) values[node.outputs[index]] = part.expected[index];
      }
      const Behaviour behaviour = operator_of(node).behaviour;
      const bool is_empty =
          std::ranges::all_of(part.expected, [](const Tensor& tensor) { return tensor.count() == 0; });
      if (behaviour == Behaviour::view || behaviour == Behaviour::sequence || (is_empty && part.has_static_shapes))
        continue;
      if (changes_layout && node.op == "Transpose") continue;
      const Cost own = cost_of(Call(node, part.inputs, part.expected));
      cost = {cost.flops + own.flops, cost.bytes + own.bytes};
      if (own.flops > main_flops_) {
        main_part_ = parts_.size();
        main_flops_ = own.flops;
      }
      parts_.push_back(std::move(part));
    }
  }

  template <typename Use>
  auto with_problem(const Part& part, const Use& use) {
    std::vector<Tensor> outputs;
    outputs.reserve(part.expected.size());
    for (const Tensor& tensor : part.expected)
      outputs.push_back(tensor.present() ? Tensor::placeholder(tensor.type()) : Tensor());
    const std::vector<Tensor>& inputs = part.has_static_shapes ? part.known_inputs : part.inputs;
    return use(Problem{{*part.node, inputs, outputs}, options_.isa, options_.pool->size(), weights_});
  }

  // Null stands for the reference kernel.
  Binding bind(const Part& part, const Candidate* candidate) {
    return with_problem(part, [&](const Problem& problem) {
      return candidate != nullptr ? ask(*candidate, problem) : bind_reference(problem);
    });
  }

  // Where the operator becomes several nodes, the kernels compete for the largest, and the others are bound as usual.
  void enter_kernels() {
    if (options_.isa == Isa::scalar) return;
    const Part& main = parts_[main_part_];
    for (const Candidate* candidate : candidates_for(main.node->op)) {
      Binding binding = bind(main, candidate);
      if (!binding.run) {
        declined.push_back(fmt::format("{}: {}", candidate->name, binding.note));
        continue;
      }
      Contender& contender = contenders.emplace_back();
      contender.tier = to_string(candidate->tier);
      contender.kernel = candidate->name;
      contender.note = binding.note;
      contender.tolerance = std::max(kLeastTolerance, candidate->tolerance);
      contender.parts.emplace_back(main, std::move(binding));
      for (const Part& part : parts_) {
        if (&part == &main) continue;
        Choice choice = with_problem(part, [](const Problem& problem) { return choose_kernel(problem); });
        if (choice.candidate != nullptr)
          contender.tolerance = std::max(contender.tolerance, choice.candidate->tolerance);
        contender.parts.emplace_back(part,
                                     choice.candidate != nullptr ? std::move(choice.binding) : bind(part, nullptr));
      }
    }
  }

  Graph graph_;
  EngineOptions options_;
  WeightStore weights_;
  std::vector<Part> parts_;
  size_t main_part_ = 0;
  int64_t main_flops_ = -1;
};

// Each tier's kernels, the fastest first.
std::vector<std::vector<const Contender*>> by_tier(const Contest& contest) {
  std::vector<std::vector<const Contender*>> tiers;
  for (const Contender& contender : contest.contenders) {
    if (tiers.empty() || tiers.back()[0]->tier != contender.tier) tiers.emplace_back();
    tiers.back().push_back(&contender);
  }
  for (auto& tier : tiers) std::ranges::sort(tier, {}, &Contender::median_ms);
  return tiers;
}

void print_bench_op_json(const OperatorProblem& problem, const Contest& contest, int64_t threads) {
  std::vector<Json> tiers;
  for (const auto& kernels : by_tier(contest)) {
    const Contender& best = *kernels[0];
    std::vector<Json> slower;
    for (const Contender* other : std::span(kernels).subspan(1)) {
      slower.push_back(
          Json::object({{"kernel", other->kernel}, {"times_as_long", other->median_ms() / best.median_ms()}}));
    }
    tiers.push_back(Json::object({{"tier", best.tier},
                                  {"kernel", best.kernel},
                                  {"note", best.note},
                                  {"median_ms", best.median_ms()},
                                  {"p10_ms", quantile(best.samples, 0.1)},
                                  {"p90_ms", quantile(best.samples, 0.9)},
                                  {"runs", static_cast<int64_t>(best.samples.size())},
                                  {"gflop_per_s", giga_per_second(contest.cost.flops, best.median_ms())},
                                  {"relative_error", best.error},
                                  {"slower_kernels", slower}}));
  }
  Json::object({{"op", problem.op},
                {"shapes", problem.shapes},
                {"isa", to_string(default_isa())},
                {"threads", threads},
                {"tiers", tiers},
                {"declined", contest.declined}})
      .print();
}

void print_bench_op_text(const OperatorProblem& problem, const Contest& contest, int64_t threads) {
  show("{} {}\n", problem.op, problem.shapes);
  const double reference_ms = contest.contenders.back().median_ms();
  std::vector<Row> rows{{"tier", "kernel", "ms", "speed-up", "GFLOP/s", "GB/s", "error", "note"}};
  for (const auto& kernels : by_tier(contest)) {
    for (const Contender* contender : kernels) {
      const double time = contender->median_ms();
      rows.push_back({contender->tier, contender->kernel, fmt::format("{:.4f}", time),
                      fmt::format("{:.1f}", reference_ms / time),
                      fmt::format("{:.1f}", giga_per_second(contest.cost.flops, time)),
                      fmt::format("{:.1f}", giga_per_second(contest.cost.bytes, time)),
                      fmt::format("{:.0e}", contender->error), contender->note});
    }
  }
  print_table("<<>>>>><", rows);
  for (const std::string& reason : contest.declined) show("  declined by {}\n", reason);
  show("Medians on {} with {}\n", counted(threads, "thread"), to_string(default_isa()));
}

}  // namespace

int bench_operator(const BenchOptions& options) {
  load_plugins(options.model.plugins);
  const OperatorProblem problem = make_problem(options.op, options.shapes);
  const Threads threads(options.model);
  Contest contest(problem, threads.pool());
  contest.check();
  contest.time(options);
  (options.json ? print_bench_op_json : print_bench_op_text)(problem, contest, threads.pool().size());
  return kDone;
}

}  // namespace jumar::cli
