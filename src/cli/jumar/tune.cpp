// jumar tune: times a model's other kernels on this machine, and keeps the winners in the tuning bank.
#include <algorithm>

#include "commands.h"
#include "engine/tuning/bank.h"
#include "engine/tuning/tuner.h"
#include "model.h"
#include "progress.h"
#include "report.h"

namespace jumar::cli {
namespace {

struct TuneOptions {
  ModelOptions model;
  std::vector<std::string> inputs;
  double seconds = 15;
  bool json = false;
};

Json pick_json(const KernelPick& pick) { return Json::object({{"kernel", pick.kernel}, {"variant", pick.variant}}); }

void print_tune_json(const TuneOptions& options, const TuningResult& result, const std::string& bank, int64_t threads) {
  std::vector<Json> problems;
  for (const TunedProblem& problem : result.problems) {
    std::vector<Json> trials;
    trials.reserve(problem.trials.size());
    for (const auto& [pick, seconds] : problem.trials) trials.push_back(pick_json(pick).with("ms", seconds * 1e3));
    const auto pick = result.picks.find(problem.key);
    problems.push_back(Json::object({{"problem", problem.key},
                                     {"steps", problem.count},
                                     {"kernel", problem.step.kernel},
                                     {"ms", problem.untuned_seconds * 1e3},
                                     {"trials", trials},
                                     {"pick", pick != result.picks.end() ? pick_json(pick->second) : Json()}}));
  }
  Json::object({{"model", options.model.path},
                {"bank", bank},
                {"threads", threads},
                {"before_ms", result.untuned_seconds * 1e3},
                {"after_ms", result.tuned_seconds * 1e3},
                {"rejection", result.picks.empty() ? Json(result.rejection) : Json()},
                {"problems", problems}})
      .print();
}

void print_tune_text(const TuningResult& result, const std::string& bank, int64_t threads) {
  std::vector<Row> rows{{"steps", "op", "shapes", "before", "ms", "after", "ms"}};
  int64_t trials = 0;
  for (const TunedProblem& problem : result.problems) {
    trials += std::ssize(problem.trials);
    const auto pick = result.picks.find(problem.key);
    if (pick == result.picks.end()) continue;
    const std::string name = to_string(pick->second);
    const auto trial = std::ranges::find(problem.trials, name, [](const auto& tried) { return to_string(tried.pick); });
    rows.push_back({std::to_string(problem.count), problem.step.op, shapes_text(problem.step), problem.step.kernel,
                    fmt::format("{:.3f}", problem.untuned_seconds * 1e3), name,
                    fmt::format("{:.3f}", trial->seconds * 1e3)});
  }
  show("Timed {} for {} on {}\n", counted(trials, "alternative"), counted(std::ssize(result.problems), "problem"),
       counted(threads, "thread"));
  if (rows.size() > 1) print_table("><<<><>", rows);
  show("before {:.3f} ms, after {:.3f} ms ({:.2f}x)\n", result.untuned_seconds * 1e3, result.tuned_seconds * 1e3,
       result.untuned_seconds / result.tuned_seconds);
  if (result.picks.empty()) {
    show("The plan stays untuned, because {}.\n", result.rejection);
  } else {
    show("Stored {} in {}\n", counted(std::ssize(result.picks), "pick"), bank);
  }
}

int tune_model(const TuneOptions& options) {
  require_cpu(options.model, "jumar tune");
  const Backend backend = default_backend();
  require(
      backend == Backend::automatic || backend == Backend::cpu,
      "JUMAR_BACKEND is '{}', which leaves nothing to choose: unset it, or set it to cpu to leave the libraries out",
      to_string(backend));
  CompiledModel file = open_model(options.model);
  std::vector<Tensor> inputs = read_inputs(file.graph.inputs, options.inputs);
  const Graph graph = choose_shapes(std::move(file), inputs);
  make_up_inputs(graph.inputs, inputs);
  check_tuning_bank_is_writable();
  const TuningBank bank = read_tuning_bank();
  if (!bank.trouble.empty())
    show_lines(fmt::format("The tuning bank is started anew, because {}.\n", bank.trouble), stderr);

  std::optional<ThreadPool> own_pool;
  ThreadPool& pool = options.model.threads > 0 ? own_pool.emplace(options.model.threads) : ThreadPool::shared();
  std::optional<Progress> progress;
  const TuningResult result =
      tune(graph, inputs, {.pool = &pool, .device = &cpu_device()}, options.seconds, [&](size_t done, size_t total) {
        if (!progress) progress.emplace(total);
        progress->show(done);
      });
  progress.reset();

  std::vector<std::string> problems;
  problems.reserve(result.problems.size());
  for (const TunedProblem& problem : result.problems) problems.push_back(problem.key);
  store_picks(problems, result.picks);
  if (options.json) {
    print_tune_json(options, result, bank.path, pool.size());
  } else {
    print_tune_text(result, bank.path, pool.size());
  }
  return kDone;
}

void declare_tune(Command& command) {
  TuneOptions& options = command.runs(tune_model);
  add_model(command, options.model);
  add_inputs(command, options.inputs);
  command.add("--seconds", &options.seconds, "Measure for about this long (default: 15)").within(0, 86400);
  command.add_json(options.json);
}

const CommandRegistration kTuneCommand({"tune", "Time a model's kernels on this machine, and keep the fastest",
                                        "resnet50.om --threads 4", declare_tune});

}  // namespace
}  // namespace jumar::cli
