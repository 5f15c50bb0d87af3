// "12/340" on standard error: one line that is rewritten on a terminal, and a line a second in a log.
#pragma once

#include <cstddef>

#include "base/stopwatch.h"

namespace jumar::cli {

class Progress {
 public:
  explicit Progress(size_t total);
  ~Progress() { clear(); }
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;

  void show(size_t done);
  // Call before printing anything else.
  void clear();

 private:
  size_t total_;
  bool on_terminal_;
  bool is_shown_ = false;
  Stopwatch since_logged_;
};

}  // namespace jumar::cli
