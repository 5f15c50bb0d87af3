// The file of `jumar bench --save`, which every later release must read. docs/benchmarking.md describes it.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace jumar::cli {

// Milliseconds at evenly spaced quantiles, from the least to the greatest.
using Spread = std::vector<double>;
inline constexpr int kQuantiles = 21;  // of those that this release makes
Spread spread_of(std::span<const double> ascending);

struct TimedStep {
  std::string op;
  std::vector<std::string> nodes;
  std::string shapes;
  std::string kernel;
  Spread ms;
};

struct TimedModel {
  std::string model;
  std::string isa;
  int64_t threads = 0;
  int64_t runs = 0;
  Spread ms;
  std::vector<TimedStep> steps;
};

std::string baseline_text(const TimedModel& timed);
TimedModel read_baseline(const std::string& path);

}  // namespace jumar::cli
