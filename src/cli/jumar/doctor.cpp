// jumar doctor: what this machine offers, which back ends are there, and whether each computes the right result.
#include <algorithm>
#include <cmath>

#include "base/cpu_name.h"
#include "base/environment.h"
#include "base/text.h"
#include "commands.h"
#include "cpu/machine_peak.h"
#include "device/library.h"
#include "engine/tuning/bank.h"
#include "graph/builder.h"
#include "ops/example.h"
#include "report.h"

namespace jumar::cli {
namespace {

constexpr double kMostError = 1e-4;  // relative to the largest output

struct DoctorOptions {
  bool json = false;
};

// It has a node for each kind of kernel that a library offers.
Graph small_cnn() {
  Graph graph;
  Builder builder(graph);
  uint64_t seed = 0;
  const auto layer = [&](const char* op, ValueId x, const Shape& weights, Attributes attributes) {
    const double range = std::sqrt(6.0 / static_cast<double>(element_count(weights, 1, std::ssize(weights))));
    return builder.add(op,
                       {x, builder.constant(random_tensor({DataType::float32, weights}, ++seed, -range, range)),
                        builder.constant(random_tensor({DataType::float32, {weights[0]}}, ++seed))},
                       std::move(attributes));
  };
  const Attribute padded("pads", Shape{1, 1, 1, 1});
  ValueId x = builder.input("x", {DataType::float32, {1, 3, 32, 32}});
  x = builder.add("Relu", {layer("Conv", x, {32, 3, 3, 3}, {padded})});
  x = builder.add("MaxPool", {x}, {{"kernel_shape", Shape{2, 2}}, {"strides", Shape{2, 2}}});
  const ValueId depthwise = builder.add("Relu", {layer("Conv", x, {32, 1, 3, 3}, {padded, {"group", 32}})});
  x = builder.add("Relu", {builder.add("Add", {layer("Conv", depthwise, {32, 32, 1, 1}, {}), x})});
  x = layer("Conv", x, {16, 32, 3, 3}, {padded, {"strides", Shape{2, 2}}});
  builder.output("y", layer("Gemm", builder.add("Flatten", {x}), {10, 1024}, {{"transB", 1}}));
  return graph;
}

struct Check {
  std::string backend;
  std::string status = "ok";  // or "absent" or "failed"
  std::string version;
  std::string reason;                // unless it is ok
  std::vector<std::string> kernels;  // of its own, that ran
  double error = NAN;
};

// Runs the CNN, and compares the result with `expected` unless that is still empty.
void run_cnn(Check& check, Backend backend, const Device& device, std::vector<double>& expected) {
  const Model model(small_cnn(), {.backend = backend, .device = &device});
  const Tensor input = random_tensor(*model.inputs()[0].static_type(), 0);
  const std::vector<double> result = model.run({&input, 1})[0].to_vector<double>();
  for (const StepInfo& step : model.static_plan()->steps()) {
    const bool is_own = !is_library(check.backend) || step.tier == to_string(Tier::library);
    if (is_own && std::ranges::count(check.kernels, step.kernel) == 0) check.kernels.push_back(step.kernel);
  }
  require(!check.kernels.empty(), "it accepted no node");
  if (backend == Backend::reference) {
    expected = result;
    return;
  }
  require(expected.size() == result.size(), "there is no reference result");
  double largest = 0;
  double worst = 0;
  for (size_t index = 0; index < result.size(); ++index) {
    largest = std::max(largest, std::fabs(expected[index]));
    worst = std::max(worst, std::isnan(result[index]) ? INFINITY : std::fabs(result[index] - expected[index]));
  }
  check.error = worst / largest;
  require(check.error <= kMostError, "its result is off by {:.1e} of the largest value", check.error);
}

Check check_gpu(std::vector<double>& expected) {
  Check check{.backend = "cuda", .status = "absent"};
  try {
    const Device& device = device_named(check.backend);
    check.status = "failed";
    check.version = device.description();
    run_cnn(check, Backend::cpu, device, expected);
    check.status = "ok";
  } catch (const Error& error) {
    check.reason = error.what();
  }
  return check;
}

std::vector<Check> check_backends() {
  std::vector<Check> checks;
  std::vector<double> expected;
  for (const Backend backend : {Backend::reference, Backend::cpu, Backend::onednn, Backend::arm_compute}) {
    Check& check = checks.emplace_back(Check{.backend = to_string(backend), .version = JUMAR_VERSION});
    if (is_library(check.backend)) {
      const LibraryState& library = library_state(check.backend);
      check.version = library.module != nullptr ? library.module->version : "";
      check.reason = library.absence;
    }
    if (check.reason.empty() && backend != Backend::reference && default_isa() == Isa::scalar) {
      check.reason = "it needs SIMD, which this CPU lacks or JUMAR_ISA rules out";
    }
    if (!check.reason.empty()) {
      check.status = "absent";
      continue;
    }
    try {
      run_cnn(check, backend, cpu_device(), expected);
    } catch (const Error& error) {
      check.status = "failed";
      check.reason = error.what();
    }
  }
  checks.push_back(check_gpu(expected));
  return checks;
}

struct Findings {
  std::string cpu = cpu_name();
  std::vector<std::string> isas;
  std::string isa = to_string(default_isa());
  int64_t level3 = level3_bytes();
  int64_t cores = usable_cores();
  int64_t threads = ThreadPool::shared().size();
  MachinePeak peak = measure_peak(default_isa(), ThreadPool::shared());
  std::string preference = environment("JUMAR_BACKEND").value_or("auto");
  std::string preference_trouble;
  std::vector<Check> checks = check_backends();
  TuningBank bank = read_tuning_bank();
};

Json text_or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }

void print_doctor_json(const Findings& found) {
  std::vector<Json> backends;
  backends.reserve(found.checks.size());
  for (const Check& check : found.checks) {
    backends.push_back(Json::object({{"name", check.backend},
                                     {"status", check.status},
                                     {"version", text_or_null(check.version)},
                                     {"reason", text_or_null(check.reason)},
                                     {"kernels", check.kernels},
                                     {"error", check.error}}));
  }
  const Json caches = Json::object(
      {{"l1", cache_sizes().level1}, {"l2", cache_sizes().level2}, {"l3", found.level3 > 0 ? found.level3 : Json()}});
  const Json bank = Json::object({{"path", text_or_null(found.bank.path)},
                                  {"picks", static_cast<int64_t>(found.bank.tuning.picks.size())},
                                  {"trouble", text_or_null(found.bank.trouble)}});
  Json::object({{"version", std::string(JUMAR_VERSION)},
                {"cpu", found.cpu},
                {"isas", found.isas},
                {"isa", found.isa},
                {"cache_bytes", caches},
                {"cores", found.cores},
                {"threads", found.threads},
                {"peak_gflop_per_s", found.peak.gflops},
                {"memory_gb_per_s", found.peak.gigabytes_per_second},
                {"backend", found.preference},
                {"backend_trouble", text_or_null(found.preference_trouble)},
                {"backends", backends},
                {"tuning_bank", bank}})
      .print();
}

std::string bank_text(const TuningBank& bank) {
  if (bank.path.empty()) return "none, because neither HOME nor JUMAR_TUNING_BANK is set";
  if (!bank.trouble.empty()) return fmt::format("{} is ignored, because {}", bank.path, bank.trouble);
  return fmt::format("{} in {}", counted(std::ssize(bank.tuning.picks), "pick"), bank.path);
}

void print_doctor_text(const Findings& found) {
  show("Jumar {}\n", JUMAR_VERSION);
  const std::string level3 = found.level3 > 0 ? fmt::format(", L3 {} MiB", found.level3 >> 20) : "";
  std::vector<Row> rows{
      {"CPU", found.cpu},
      {"Instruction sets",
       fmt::format("{}; using {}", found.isas.empty() ? "no SIMD" : join(found.isas, " "), found.isa)},
      {"Caches", fmt::format("L1 {} KiB, L2 {} KiB{}", cache_sizes().level1 >> 10, cache_sizes().level2 >> 10, level3)},
      {"Cores", fmt::format("{} usable; using {}", found.cores, counted(found.threads, "thread"))}};
  if (found.peak.gflops > 0) {
    rows.push_back({"Measured peak", fmt::format("{:.0f} GFLOP/s in fp32, {:.1f} GB/s from memory", found.peak.gflops,
                                                 found.peak.gigabytes_per_second)});
  }
  rows.push_back({"Back end", found.preference_trouble.empty() ? found.preference : found.preference_trouble});
  rows.push_back({"Tuning bank", bank_text(found.bank)});
  print_table("<<", rows);

  show("Back ends, on a small CNN\n");
  rows.clear();
  for (const Check& check : found.checks) {
    std::string detail = check.reason;
    if (detail.empty() && !std::isnan(check.error)) {
      detail = fmt::format("{:.0e} from the reference, with {}", check.error, join(check.kernels, " "));
    }
    rows.push_back({check.backend, check.version, check.status, detail});
  }
  print_table("<<<<", rows);
}

int doctor(const DoctorOptions& options) {
  Findings found;
  for (const Isa isa : supported_isas()) found.isas.push_back(to_string(isa));
  try {
    default_backend();
    default_device();
  } catch (const Error& error) {
    found.preference_trouble = error.what();
  }
  if (options.json) {
    print_doctor_json(found);
  } else {
    print_doctor_text(found);
  }
  const bool is_well =
      found.preference_trouble.empty() && std::ranges::count(found.checks, "failed", &Check::status) == 0;
  return is_well ? kDone : kFailed;
}

void declare_doctor(Command& command) { command.add_json(command.runs(doctor).json); }

const CommandRegistration kDoctorCommand({"doctor", "Show the CPU and the back ends, and check each", "--json",
                                          declare_doctor});

}  // namespace
}  // namespace jumar::cli
