// The memory of one run in progress. All plans of a program draw on one pool, so there are only as many arenas as there
// have been concurrent runs, each of the largest size that was needed.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "backends/candidate.h"

namespace jumar {

struct Workspace {
  std::span<std::byte> arena;
  std::shared_ptr<std::byte> owned_arena;
  std::vector<std::byte*> bases;  // by Location::base
  std::vector<Operand> operands;  // of the current step
  std::vector<Tensor> tensors;    // the results of dynamic steps, by value
};

class WorkspacePool {
 public:
  // The first workspace uses `memory` as its arena, if that is large enough.
  explicit WorkspacePool(std::span<std::byte> memory);

  struct GiveBack {
    WorkspacePool* pool;
    void operator()(Workspace* workspace) const;
  };
  std::unique_ptr<Workspace, GiveBack> take(size_t arena_bytes);

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> all_;
  std::vector<Workspace*> idle_;
};

}  // namespace jumar
