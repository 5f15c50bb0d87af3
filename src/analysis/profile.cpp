#include "analysis/profile.h"

#include <algorithm>
#include <numeric>

namespace jumar::analysis {
namespace {

double seconds_for(int64_t amount, double per_second) {
  return per_second > 0 ? static_cast<double>(amount) / per_second : 0;
}

}  // namespace

const char* to_string(trace::Kind kind) {
  static constexpr const char* kNames[] = {"call",     "launch", "task", "callback", "copy",  "media",
                                           "planning", "run",    "step", "work",     "range", "mark"};
  static_assert(std::size(kNames) == static_cast<size_t>(trace::Kind::mark) + 1);
  return kNames[static_cast<size_t>(kind)];
}

double roofline_seconds(const Machine& machine, const Cost& cost) {
  return std::max(seconds_for(cost.flops, machine.flops_per_second), seconds_for(cost.bytes, machine.bytes_per_second));
}

bool is_memory_bound(const Machine& machine, const Cost& cost) {
  return seconds_for(cost.bytes, machine.bytes_per_second) > seconds_for(cost.flops, machine.flops_per_second);
}

double roofline_share(const Machine& machine, const StepProfile& step) {
  return step.seconds.median > 0 ? roofline_seconds(machine, step.info.cost) / step.seconds.median : 0;
}

std::vector<int64_t> live_bytes(const PlanProfile& plan) {
  std::vector<int64_t> bytes(plan.steps.size() + 1);
  for (const ArenaBlock& block : plan.blocks) {
    bytes[block.first_step] += static_cast<int64_t>(block.bytes);
    bytes[block.last_step + 1] -= static_cast<int64_t>(block.bytes);
  }
  bytes.pop_back();
  std::partial_sum(bytes.begin(), bytes.end(), bytes.begin());
  return bytes;
}

}  // namespace jumar::analysis
