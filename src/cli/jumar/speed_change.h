// Holds a model's times to a baseline's, step by step, and says which changes are beyond noise.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "baseline.h"

namespace jumar::cli {

enum class Verdict : uint8_t { same, slower, faster, added, removed };

struct StepChange {
  const TimedStep* before = nullptr;  // null if the step was added
  const TimedStep* now = nullptr;     // null if it was removed
  Verdict verdict = Verdict::same;
};

class SpeedChange {
 public:
  // It refers to both.
  SpeedChange(const TimedModel& before, const TimedModel& now);

  Json json() const;
  void print() const;

 private:
  void pair_steps();
  std::optional<double> find_shift() const;
  bool has_enough_runs() const;
  Verdict judge(const Spread& before, const Spread& now, double margin) const;
  void print_notes() const;

  const TimedModel& before_;
  const TimedModel& now_;
  Spread whole_before_;
  Spread whole_now_;
  std::vector<StepChange> steps_;
  // By how much the typical unchanged step has moved, as all do when the machine's load or clock changes.
  std::optional<double> shift_;
  Verdict verdict_ = Verdict::same;
};

}  // namespace jumar::cli
