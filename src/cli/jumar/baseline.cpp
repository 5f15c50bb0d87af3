#include "baseline.h"

#include <algorithm>
#include <cmath>

#include "base/file.h"
#include "base/json.h"
#include "bench.h"

namespace jumar::cli {
namespace {

constexpr const char* kFormat = "jumar-bench";
// It rises only when an older reader would misread the file. New members need no new version.
constexpr int64_t kVersion = 1;

int64_t read_count(const Json& object, const char* key) {
  const double number = object.member(key).number();
  require(number >= 1 && number <= 1e15 && number == std::floor(number), "'{}' must be a positive integer", key);
  return static_cast<int64_t>(number);
}

Spread read_spread(const Json& object) {
  Spread spread;
  for (const Json& item : object.member("quantiles_ms").items()) spread.push_back(item.number());
  require(!spread.empty() && spread[0] >= 0 && std::ranges::is_sorted(spread),
          "'quantiles_ms' must be ascending times");
  return spread;
}

TimedStep read_step(const Json& object) {
  TimedStep step{.op = object.member("op").text(),
                 .shapes = object.member("shapes").text(),
                 .kernel = object.member("kernel").text(),
                 .ms = read_spread(object)};
  for (const Json& node : object.member("nodes").items()) step.nodes.push_back(node.text());
  return step;
}

}  // namespace

Spread spread_of(std::span<const double> ascending) {
  Spread spread(kQuantiles);
  for (int index = 0; index < kQuantiles; ++index) {
    spread[index] = std::round(quantile(ascending, index / (kQuantiles - 1.0)) * 1e6) / 1e6;  // to nanoseconds
  }
  return spread;
}

std::string baseline_text(const TimedModel& timed) {
  std::vector<Json> steps;
  steps.reserve(timed.steps.size());
  for (const TimedStep& step : timed.steps) {
    steps.push_back(Json::object({{"op", step.op},
                                  {"nodes", step.nodes},
                                  {"shapes", step.shapes},
                                  {"kernel", step.kernel},
                                  {"quantiles_ms", step.ms}}));
  }
  const Json file = Json::object({{"format", std::string(kFormat)},
                                  {"version", kVersion},
                                  {"release", std::string(JUMAR_VERSION)},
                                  {"model", timed.model},
                                  {"isa", timed.isa},
                                  {"threads", timed.threads},
                                  {"runs", timed.runs},
                                  {"quantiles_ms", timed.ms},
                                  {"steps", steps}});
  return file.dump() + "\n";
}

TimedModel read_baseline(const std::string& path) {
  const std::string text = read_text_file(path);
  int64_t version = 0;
  try {
    const Json file = Json::parse(text);
    require(file.member("format").text() == kFormat, "its 'format' is not '{}'", kFormat);
    version = read_count(file, "version");
    if (version <= kVersion) {
      TimedModel timed{.model = file.member("model").text(),
                       .isa = file.member("isa").text(),
                       .threads = read_count(file, "threads"),
                       .runs = read_count(file, "runs"),
                       .ms = read_spread(file)};
      for (const Json& step : file.member("steps").items()) timed.steps.push_back(read_step(step));
      return timed;
    }
  } catch (const Error& error) {
    fail(ErrorKind::damaged, "'{}' is not a file from jumar bench --save: {}", path, error.what());
  }
  fail(ErrorKind::unsupported, "'{}' is of version {}, but this release reads up to {}: update Jumar, or save it again",
       path, version, kVersion);
}

}  // namespace jumar::cli
