// The order of a product's tasks, each of which is a block of rows times a panel of columns. ThreadPool gives a thread
// consecutive tasks, and here those form a rectangle, whose sides are chosen so that it reads as few bytes as it can.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/arithmetic.h"

namespace jumar::cpu {

class TaskGrid {
 public:
  TaskGrid() = default;
  TaskGrid(int64_t blocks, int64_t panels, int64_t groups) : blocks_(blocks), panels_(panels), groups_(groups) {}

  // Into how many groups of columns a team should cut a product whose operands have these sizes.
  static int64_t best_groups(int64_t input_size, int64_t weights_size, int64_t most, int64_t threads) {
    const auto read = [&](int64_t groups) { return weights_size / groups + input_size / (threads / groups); };
    int64_t best = 1;
    if (threads <= 2) return best;  // two measure faster when each keeps its rows from layer to layer
    for (int64_t groups = 2; groups <= std::min(most, threads); ++groups) {
      if (read(groups) < read(best)) best = groups;
    }
    return best;
  }

  struct Task {
    int64_t block;
    int64_t panel;
  };

  int64_t count() const { return blocks_ * panels_; }

  Task operator[](int64_t index) const {
    const int64_t group = index / blocks_ * groups_ / panels_;
    const int64_t first = divide_up(panels_ * group, groups_);
    const int64_t width = divide_up(panels_ * (group + 1), groups_) - first;
    const int64_t within = index - first * blocks_;
    return {within / width, first + within % width};
  }

 private:
  int64_t blocks_ = 0;
  int64_t panels_ = 0;
  int64_t groups_ = 1;
};

}  // namespace jumar::cpu
