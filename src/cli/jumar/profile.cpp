// jumar profile: where the time of a model, or of a whole program, goes.
#include <algorithm>

#include "analysis/counters.h"
#include "analysis/files.h"
#include "analysis/recorder.h"
#include "commands.h"
#include "model.h"
#include "profile_program.h"
#include "runner.h"

namespace jumar::cli {
namespace {

constexpr int kWarmUpRuns = 5;
constexpr double kWarmUpSeconds = 0.2;
constexpr int64_t kFewestRuns = 3;
constexpr int64_t kMostRuns = 1'000'000;
// One run is like the next, so the timeline needs only the last few. A step and each worker's parts in it are events,
// and each thread hands over hundreds at a time.
constexpr size_t kEventsPerThread = 2048;
constexpr size_t kEventsPerStepAndThread = 4;

struct ProfileOptions {
  ModelOptions model;
  std::vector<std::string> inputs;
  std::vector<std::string> program;
  std::string output_folder = "jumar-profile";
  int64_t runs = 0;
  double seconds = 0;
  bool json = false;
};

// Runs with and without the profiler take turns, so that both meet the same machine.
analysis::Profile record(const Plan& plan, const Runner& runner, ThreadPool& pool, const ProfileOptions& options) {
  const size_t events = (kEventsPerThread + plan.steps().size() * kEventsPerStepAndThread) * pool.size();
  analysis::Recorder recorder(options.model.path, pool, std::min(events, analysis::Recorder::kMostEvents));
  const Stopwatch warming;
  for (int run = 0; run < kWarmUpRuns && warming.seconds() < kWarmUpSeconds; ++run) runner.milliseconds();

  std::vector<double> plain_ms;
  const Stopwatch watch;
  const auto goes_on = [&](int64_t done) {
    if (options.runs > 0) return done < options.runs;
    return done < kFewestRuns || (done < kMostRuns && watch.seconds() < (options.seconds > 0 ? options.seconds : 2));
  };
  for (recorder.start(); goes_on(std::ssize(plain_ms));) {
    recorder.run_unrecorded([&] { plain_ms.push_back(runner.milliseconds()); });
    runner.milliseconds();
  }
  analysis::Profile profile = recorder.finish();
  std::ranges::sort(plain_ms);
  profile.plans.at(0).unprofiled_median = (plain_ms[(plain_ms.size() - 1) / 2] + plain_ms[plain_ms.size() / 2]) / 2e3;
  return profile;
}

int profile_model(const ProfileOptions& options) {
  CompiledModel file = open_model(options.model);
  std::vector<Tensor> inputs = read_inputs(file.graph.inputs, options.inputs);
  Graph graph = choose_shapes(std::move(file), inputs);
  make_up_inputs(graph.inputs, inputs);
  const LoadedModel model(std::move(graph), options.model);
  const std::shared_ptr<const Plan> plan = model.program().plan_for(types_of(inputs));
  const Runner runner(*plan, inputs);
  runner.milliseconds();  // a model that fails leaves no folder
  analysis::make_folder(options.output_folder);

  analysis::Profile profile = record(*plan, runner, model.pool(), options);
  profile.why_no_counters = analysis::count_steps(profile.plans[0].steps, [&] { runner.milliseconds(); });
  const std::string summary = analysis::write_profile(profile, options.output_folder);
  if (options.json) {
    fmt::print("{}", analysis::summary_json(profile));
  } else {
    fmt::print("{}The files are in {}\n", summary, options.output_folder);
  }
  return kDone;
}

int profile(const ProfileOptions& options) {
  if (options.output_folder.empty()) return bad_usage("--output is empty");
  const ModelOptions& model = options.model;
  if (model.path.empty() == options.program.empty()) return bad_usage("Give either a MODEL, or a program after --");
  if (!model.path.empty()) return profile_model(options);
  if (!model.input_shapes.empty() || model.threads > 0 || !model.plugins.empty() || !options.inputs.empty() ||
      options.runs > 0 || options.seconds > 0 || options.json) {
    return bad_usage("Only --output goes with a program, which takes its settings from the JUMAR_* variables");
  }
  return profile_program(options.program, options.output_folder);
}

void declare(Command& command) {
  ProfileOptions& options = command.runs(profile);
  command.add("MODEL", &options.model.path,
              "A .om, .onnx or .prototxt file; or, after --, a program and its arguments");
  command.add_rest(options.program);
  command.add("-o,--output", &options.output_folder, "The folder for the files (default: jumar-profile)")
      .shown_as("DIR");
  add_model_flags(command, options.model);
  add_inputs(command, options.inputs);
  const Flag runs = command.add("--runs", &options.runs, "Profile this many runs").within(1, 10'000'000);
  command.add("--seconds", &options.seconds, "Run for this long (default: 2)").within(0.001, 86400).excludes(runs);
  command.add_json(options.json);
}

const CommandRegistration kCommand(
    {"profile", "Show where the time of a model or a program goes",
     "resnet50.om --output results\n  jumar profile --output results -- ./main photo.jpg", declare});

}  // namespace
}  // namespace jumar::cli
