// The one-node model that `jumar bench --op NAME --shapes TEXT` times.
#pragma once

#include <string>

#include "ops/example.h"

namespace jumar::cli {

struct OperatorProblem {
  std::string op;      // its full name
  std::string shapes;  // in the notation of ops/example.h
  Example example;
};

// `name` may lack its domain, and be in any case. Without `shapes`, sizes from real models are used.
OperatorProblem make_problem(const std::string& name, const std::string& shapes);

}  // namespace jumar::cli
