// What a Plan is made of: written by the planner, read by the executor.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "backends/candidate.h"
#include "graph/marks.h"
#include "plan/memory_plan.h"
#include "plan/program.h"
#include "plan/workspace.h"

namespace jumar {

// A value that a dynamic step or the caller reads: it lies either in planned memory or in Workspace::tensors.
struct Source {
  ValueId value = kNoValue;
  std::optional<TensorType> type;  // if it is planned
  Location location;
  Tensor constant;
};

struct Step {
  // A planned step: its inputs' locations, then its outputs'.
  std::function<void(const Operands&)> run;
  std::vector<Location> operands;
  size_t input_count = 0;
  Location scratch;
  std::string label;  // goes before the message of an Error; empty if the kernel names the node itself

  // A step whose shapes are known only when it runs.
  Evaluation dynamic;
  std::vector<Source> sources;
  std::vector<ValueId> results;
  std::vector<ValueId> last_uses;
};

// A marked value, for a TapListener.
struct TappedValue {
  Mark mark;
  Source source;
  size_t steps_before = 0;
  bool is_from_step = false;  // the last of those wrote it
};

struct Plan::Parts {
  TensorTypes input_types;
  std::vector<std::optional<TensorType>> output_types;
  std::vector<ValueId> input_values;
  std::vector<size_t> input_bytes;
  std::vector<size_t> output_bytes;  // 0 for a dynamic output
  bool has_static_outputs = true;

  std::vector<Step> steps;
  std::vector<StepInfo> step_infos;
  std::vector<Source> outputs;
  std::vector<TappedValue> taps;  // in order of steps
  std::vector<Tensor> constants;  // that the steps' locations point to

  MemoryNeeds memory;
  size_t most_operands = 0;
  size_t dynamic_slots = 0;
  ThreadPool* pool = nullptr;
  std::shared_ptr<WorkspacePool> workspaces;

  // For profiles.
  std::string name;  // the graph's
  std::vector<ArenaBlock> blocks;
  double planning_seconds = 0;
  mutable std::atomic<uint64_t> watcher_note = 0;  // the run watcher's own, to know the plan again
};

}  // namespace jumar
