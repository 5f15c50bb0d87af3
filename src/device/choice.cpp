#include "device/choice.h"

#include <algorithm>

#include "base/limits.h"
#include "device/device.h"

namespace jumar {
namespace {

// A fast kernel has no checkpoint within a row. With a huge window, that can be hours of work on small tensors.
bool has_endless_rows(const Problem& problem) {
  constexpr double kMostProducts = 1 << 28;
  const std::string& op = problem.node().op;
  if (op == "nhwc.LRN") {
    const int64_t channels = problem.input(0).dim(-1);
    return static_cast<double>(channels) * std::min(channels, problem.attributes().integer("size")) > kMostProducts;
  }
  if (op != "nhwc.Conv" && op != "nhwc.ConvTranspose") return false;
  const Tensor& weights = problem.input(1);
  const int64_t width = std::max(problem.input(0).dim(-2), problem.output(0).dim(-2));
  return static_cast<double>(width) * element_count(weights.shape(), 2, weights.rank()) > kMostProducts;
}

}  // namespace

Binding ask(const Candidate& candidate, const Problem& problem) {
  if (!candidate.is_for(problem)) return decline("it needs another CPU or a lower precision");
  if (has_time_limit() && has_endless_rows(problem)) return decline("the time limit could not stop so long a row");
  try {
    return candidate.bind(problem);
  } catch (const ValueUnknown&) {
    return decline("an input that it needs in advance is computed at run time");
  } catch (const Error& error) {
    problem.node().rethrow(error);
  }
}

Choice choose_kernel(const Problem& problem, const Preference& preference) {
  Choice choice;
  const auto candidates =
      (problem.device != nullptr ? *problem.device : cpu_device()).candidates_for(problem.node().op);
  for (const bool preferred : {true, false}) {
    for (const Candidate* candidate : candidates) {
      const bool is_library = candidate->tier == Tier::library;
      if ((is_library && preference.is_own_only) || !candidate->is_for(problem)) continue;
      if (candidate->name == preference.excluded) continue;
      if ((is_library && candidate->library == preference.library) != preferred) continue;
      Binding binding = ask(*candidate, problem);
      if (binding.run) return {candidate, std::move(binding), std::move(choice.declined)};
      if (!binding.note.empty()) choice.declined.push_back({candidate->name, std::move(binding.note)});
    }
  }
  return choice;
}

}  // namespace jumar
