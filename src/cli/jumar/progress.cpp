#include "progress.h"

#include <unistd.h>

#include <cstdio>

namespace jumar::cli {

Progress::Progress(size_t total) : total_(total), on_terminal_(isatty(STDERR_FILENO) != 0) {}

void Progress::show(size_t done) {
  if (total_ < 2) return;
  std::fflush(stdout);
  if (on_terminal_) {
    std::fprintf(stderr, "\r%zu/%zu", done, total_);
    is_shown_ = true;
  } else if (done == total_ || since_logged_.seconds() >= 1) {
    std::fprintf(stderr, "%zu/%zu\n", done, total_);
    since_logged_ = {};
  }
}

void Progress::clear() {
  if (is_shown_) std::fputs("\r\x1b[K", stderr);
  is_shown_ = false;
}

}  // namespace jumar::cli
