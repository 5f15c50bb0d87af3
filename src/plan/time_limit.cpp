#include "plan/time_limit.h"

#include <chrono>
#include <optional>

#include "base/environment.h"
#include "base/error.h"

namespace jumar {
namespace {

using Clock = std::chrono::steady_clock;

// 0 for none.
int64_t limit_ms() {
  static const int64_t limit = environment_integer("JUMAR_TIME_LIMIT_MS", 1, int64_t{1} << 40).value_or(0);
  return limit;
}

thread_local std::optional<Clock::time_point> deadline;

}  // namespace

TimeLimit::TimeLimit() {
  if (limit_ms() == 0) return;
  check();
  is_outermost_ = !deadline;
  if (is_outermost_) deadline = Clock::now() + std::chrono::milliseconds(limit_ms());
}

TimeLimit::~TimeLimit() {
  if (is_outermost_) deadline.reset();
}

void TimeLimit::check() {
  if (limit_ms() == 0 || !deadline || Clock::now() < *deadline) return;
  fail(ErrorKind::time_limit, "the run was stopped after {} ms, which is JUMAR_TIME_LIMIT_MS", limit_ms());
}

}  // namespace jumar
