// jumar bench: the time of one inference, and of each of its steps.
#include <algorithm>
#include <numeric>

#include "commands.h"
#include "model.h"
#include "report.h"
#include "stopwatch.h"

namespace jumar::cli {
namespace {

struct BenchOptions {
  ModelOptions model;
  std::vector<std::string> inputs;
  int64_t runs = 0;  // 0 to run for `seconds`
  double seconds = 1;
  bool steps = false;
  bool json = false;
};

// The first run faults the arena in and starts the threads; a few more settle the caches.
constexpr int kWarmUpRuns = 5;
constexpr double kWarmUpSeconds = 0.2;
// A run for some seconds stops within these: enough for a median, and a bound on the samples' memory.
constexpr int64_t kFewestRuns = 3;
constexpr int64_t kMostRuns = 1'000'000;

struct Timings {
  double load_ms = 0;
  std::vector<double> run_ms;   // ascending
  std::vector<double> step_ms;  // the median of each step
};

double quantile(const std::vector<double>& ascending, double fraction) {
  const double position = fraction * static_cast<double>(ascending.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, ascending.size() - 1);
  return ascending[below] + (ascending[above] - ascending[below]) * (position - static_cast<double>(below));
}

// Runs a plan again and again, into the same buffers where the outputs' shapes allow that.
class Runner {
 public:
  Runner(const Plan& plan, const std::vector<Tensor>& inputs) : plan_(plan), inputs_(inputs) {
    if (!plan.has_static_outputs()) return;
    for (const Tensor& input : inputs) input_data_.push_back(input.data());
    for (const auto& type : plan.output_types()) output_data_.push_back(outputs_.emplace_back(*type).data());
  }

  double milliseconds(std::span<double> step_seconds) const {
    const Stopwatch watch;
    if (plan_.has_static_outputs()) {
      plan_.execute(input_data_, output_data_, step_seconds);
    } else {
      plan_.run(inputs_, step_seconds);
    }
    return watch.milliseconds();
  }

 private:
  const Plan& plan_;
  const std::vector<Tensor>& inputs_;
  std::vector<Tensor> outputs_;
  std::vector<const void*> input_data_;
  std::vector<void*> output_data_;
};

Timings measure(const Plan& plan, const std::vector<Tensor>& inputs, const BenchOptions& options) {
  const Runner runner(plan, inputs);
  std::vector<double> step_seconds(options.steps ? plan.steps().size() : 0);
  const Stopwatch warming;
  for (int run = 0; run < kWarmUpRuns && warming.seconds() < kWarmUpSeconds; ++run) runner.milliseconds(step_seconds);

  Timings timings;
  std::vector<std::vector<double>> step_samples(step_seconds.size());
  const Stopwatch watch;
  const auto goes_on = [&](int64_t done) {
    if (options.runs > 0) return done < options.runs;
    return done < kFewestRuns || (done < kMostRuns && watch.seconds() < options.seconds);
  };
  while (goes_on(std::ssize(timings.run_ms))) {
    timings.run_ms.push_back(runner.milliseconds(step_seconds));
    for (size_t step = 0; step < step_seconds.size(); ++step) step_samples[step].push_back(step_seconds[step] * 1e3);
  }
  std::ranges::sort(timings.run_ms);
  for (std::vector<double>& samples : step_samples) {
    std::ranges::sort(samples);
    timings.step_ms.push_back(quantile(samples, 0.5));
  }
  return timings;
}

double giga_per_second(int64_t count, double milliseconds) {
  return milliseconds > 0 ? static_cast<double>(count) / milliseconds * 1e-6 : 0;
}

void print_json(const BenchOptions& options, const Plan& plan, const Timings& timings, int64_t threads) {
  const double median = quantile(timings.run_ms, 0.5);
  Json report = Json::object({{"model", options.model.path},
                              {"isa", to_string(default_isa())},
                              {"threads", threads},
                              {"runs", static_cast<int64_t>(timings.run_ms.size())},
                              {"median_ms", median},
                              {"min_ms", timings.run_ms.front()},
                              {"p10_ms", quantile(timings.run_ms, 0.1)},
                              {"p90_ms", quantile(timings.run_ms, 0.9)},
                              {"max_ms", timings.run_ms.back()},
                              {"gflop_per_s", giga_per_second(total_flops(plan), median)},
                              {"load_ms", timings.load_ms}});
  if (options.steps) {
    std::vector<Json> steps;
    steps.reserve(plan.steps().size());
    for (size_t index = 0; index < plan.steps().size(); ++index) {
      steps.push_back(step_json(plan.steps()[index]).with("median_ms", timings.step_ms[index]));
    }
    report = report.with("steps", steps);
  }
  report.print();
}

void print_steps(const Plan& plan, const Timings& timings) {
  const double total = std::accumulate(timings.step_ms.begin(), timings.step_ms.end(), 0.0);
  std::vector<Row> rows{{"#", "ms", "%", "GFLOP/s", "GB/s", "op", "shapes", "kernel", "note"}};
  for (size_t index = 0; index < plan.steps().size(); ++index) {
    const StepInfo& step = plan.steps()[index];
    const double time = timings.step_ms[index];
    rows.push_back({std::to_string(index), fmt::format("{:.3f}", time),
                    fmt::format("{:.1f}", total > 0 ? time / total * 100 : 0),
                    fmt::format("{:.1f}", giga_per_second(step.cost.flops, time)),
                    fmt::format("{:.1f}", giga_per_second(step.cost.bytes, time)), step.op, shapes_text(step),
                    step.kernel, step.note});
  }
  print_table(">>>>><<<<", rows);
}

void print_summary(const Plan& plan, const Timings& timings, int64_t threads) {
  const double median = quantile(timings.run_ms, 0.5);
  fmt::print("median {:.3f} ms (min {:.3f}, 10% {:.3f}, 90% {:.3f}, max {:.3f}), {:.1f} GFLOP/s\n", median,
             timings.run_ms.front(), quantile(timings.run_ms, 0.1), quantile(timings.run_ms, 0.9),
             timings.run_ms.back(), giga_per_second(total_flops(plan), median));
  fmt::print("{} on {} with {}; loaded in {:.0f} ms\n", counted(std::ssize(timings.run_ms), "run"),
             counted(threads, "thread"), to_string(default_isa()), timings.load_ms);
}

int bench(const BenchOptions& options) {
  const Stopwatch reading;
  CompiledModel file = open_model(options.model);
  const double reading_ms = reading.milliseconds();

  std::vector<Tensor> inputs = read_inputs(file.graph.inputs, options.inputs);
  Graph graph = choose_shapes(std::move(file), inputs);
  make_up_inputs(graph.inputs, inputs);

  const Stopwatch planning;
  const LoadedModel model(std::move(graph), options.model);
  const std::shared_ptr<const Plan> plan = model.program().plan_for(types_of(inputs));
  const double planning_ms = planning.milliseconds();

  Timings timings = measure(*plan, inputs, options);
  timings.load_ms = reading_ms + planning_ms;
  if (options.json) {
    print_json(options, *plan, timings, model.pool().size());
  } else {
    if (options.steps) print_steps(*plan, timings);
    print_summary(*plan, timings, model.pool().size());
  }
  return kDone;
}

void declare(Command& command) {
  BenchOptions& options = command.runs(bench);
  add_model(command, options.model);
  add_inputs(command, options.inputs);
  const Flag runs = command.add("--runs", &options.runs, "Time this many runs").within(1, 10'000'000);
  command.add("--seconds", &options.seconds, "Time runs for this long (default: 1)").within(0, 86400).excludes(runs);
  command.add("--steps", &options.steps, "Also time each step of the plan");
  command.add_json(options.json);
}

const CommandRegistration kCommand({"bench", "Time a model, on random inputs unless given",
                                    "resnet50.om --threads 1 --steps", declare});

}  // namespace
}  // namespace jumar::cli
