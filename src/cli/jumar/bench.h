// What the parts of `jumar bench` share.
#pragma once

#include <algorithm>
#include <span>

#include "model.h"

namespace jumar::cli {

struct BenchOptions {
  ModelOptions model;
  std::vector<std::string> inputs;
  int64_t runs = 0;  // 0 to run for `seconds`
  double seconds = 1;
  int clients = 1;
  bool steps = false;
  std::string save;
  std::string baseline;
  std::string op;
  std::string shapes;
  bool json = false;
};

// A run for some seconds stops within these: enough for a median, and a bound on the samples' memory.
inline constexpr int64_t kFewestRuns = 3;
inline constexpr int64_t kMostRuns = 1'000'000;

int bench_operator(const BenchOptions& options);

inline double quantile(std::span<const double> ascending, double fraction) {
  const double position = fraction * static_cast<double>(ascending.size() - 1);
  const auto below = static_cast<size_t>(position);
  const size_t above = std::min(below + 1, ascending.size() - 1);
  return ascending[below] + (ascending[above] - ascending[below]) * (position - static_cast<double>(below));
}

inline double giga_per_second(int64_t count, double milliseconds) {
  return milliseconds > 0 ? static_cast<double>(count) / milliseconds * 1e-6 : 0;
}

}  // namespace jumar::cli
