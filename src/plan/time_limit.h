// JUMAR_TIME_LIMIT_MS, which ends a run that takes too long.
#pragma once

namespace jumar {

// It lives for one run, on that run's thread. A run inside another, such as that of a loop's body, is part of the outer
// one, and its start is a check.
class TimeLimit {
 public:
  TimeLimit();
  ~TimeLimit();
  TimeLimit(const TimeLimit&) = delete;
  TimeLimit& operator=(const TimeLimit&) = delete;

  // Fails as ErrorKind::time_limit once the thread's run has used up its time.
  static void check();

 private:
  bool is_outermost_ = false;
};

}  // namespace jumar
