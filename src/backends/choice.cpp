#include "backends/choice.h"

namespace jumar {

Binding ask(const Candidate& candidate, const Problem& problem) {
  try {
    return candidate.bind(problem);
  } catch (const ValueUnknown&) {
    return decline("an input that it needs in advance is computed at run time");
  } catch (const Error& error) {
    rethrow_within(problem.node().describe(), error);
  }
}

Choice choose_kernel(const Problem& problem, const Preference& preference) {
  Choice choice;
  for (const bool preferred : {true, false}) {
    for (const Candidate* candidate : candidates_for(problem.node().op)) {
      const bool is_library = candidate->tier == Tier::library;
      if (is_library && preference.is_own_only) continue;
      if ((is_library && candidate->library == preference.library) != preferred) continue;
      Binding binding = ask(*candidate, problem);
      if (binding.run) return {candidate, std::move(binding), std::move(choice.declined)};
      choice.declined.push_back(fmt::format("{}: {}", candidate->name, binding.note));
    }
  }
  return choice;
}

}  // namespace jumar
