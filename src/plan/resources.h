// What all plans of one model share: those for other input shapes, and those nested in subgraphs and dynamic steps.
#pragma once

#include <memory>
#include <mutex>

#include "backends/weight_store.h"
#include "passes/fold_cache.h"
#include "plan/program.h"
#include "plan/workspace.h"

namespace jumar {

inline bool uses_cpu_kernels(const ProgramOptions& options) {
  return options.backend != Backend::reference && options.isa != Isa::scalar;
}

struct Resources {
  explicit Resources(const ProgramOptions& given, std::span<std::byte> weight_memory = {})
      : options(given),
        workspaces(std::make_shared<WorkspacePool>(given.work_memory)),
        weights(*given.pool, weight_memory) {}

  const ProgramOptions options;
  // A nested plan takes a workspace of its own, so a run uses one for each level.
  const std::shared_ptr<WorkspacePool> workspaces;

  // Guards the two below. A nested plan is made when it first runs, and so never while another is being made.
  std::mutex planning;
  WeightStore weights;
  FoldCache folds;
};

}  // namespace jumar
