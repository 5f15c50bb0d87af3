// Which row of the kernel table gets a node.
#pragma once

#include "device/candidate.h"

namespace jumar {

struct Preference {
  std::string_view library;   // whose rows are asked first
  bool is_own_only = false;   // no library is asked, not even where Jumar's own kernels all decline
  std::string_view excluded;  // a row that is not asked
};

struct Refusal {
  std::string_view kernel;
  std::string reason;
};

struct Choice {
  const Candidate* candidate = nullptr;  // null if all declined
  Binding binding;
  std::vector<Refusal> declined;
};

// Asks the node's candidates in turn.
Choice choose_kernel(const Problem& problem, const Preference& preference = {.is_own_only = true});

// Asks one. Errors name the node.
Binding ask(const Candidate& candidate, const Problem& problem);

}  // namespace jumar
