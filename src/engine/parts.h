// What a Plan is made of: written by bind(), read by the executor and the profiler.
#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "device/choice.h"
#include "engine/memory_plan.h"
#include "engine/sizes.h"
#include "graph/marks.h"

namespace jumar {

// What serves a Program::Group.
struct BoundKernel {
  // Why it has this kernel.
  struct Origin {
    const Candidate* candidate = nullptr;  // null for a reference kernel or a subgraph
    std::vector<Refusal> declined;
    std::string problem;
    bool is_on_host = false;  // between copies, for a device with memory of its own
  };

  Binding binding;  // empty if its outputs are
  std::shared_ptr<const Origin> origin;
};

// A marked value, for a TapListener.
struct TappedValue {
  Mark mark;
  ValueId value;
  size_t steps_before = 0;
  bool is_from_step = false;  // the last of those wrote it
};

struct PlanDescription {
  std::vector<StepInfo> steps;
  std::vector<ArenaBlock> blocks;
  std::vector<TappedValue> taps;  // in order of steps
};

struct Plan::Parts {
  struct Step {
    const Node* node;
    const Binding* binding;  // null for a dynamic one
    Location scratch;
    bool is_on_host;  // so it waits for the device
  };

  std::shared_ptr<const Program> program;
  Sizes sizes;
  std::vector<std::shared_ptr<const BoundKernel>> kernels;  // by group
  std::vector<Step> steps;
  std::vector<Location> locations;  // by value
  Shape strides;                    // of some of those
  std::vector<MemoryPlan::Block> blocks;
  std::vector<std::shared_ptr<const std::byte>> uploads;  // the constants, on a device with memory of its own

  uint64_t number = 0;  // which no other plan has had

  TensorTypes input_types;
  std::vector<std::optional<TensorType>> output_types;
  std::vector<size_t> input_bytes;
  std::vector<size_t> output_bytes;   // 0 for a dynamic output
  std::vector<size_t> cache_outputs;  // see Plan::appends(): for each input, if any is a cache
  bool has_static_outputs = true;
  MemoryNeeds memory;
  size_t most_operands = 0;

  // For profiles.
  double planning_seconds = 0;
  mutable std::atomic<uint64_t> watcher_note = 0;  // the run watcher's own, to know the plan again

  size_t index_of(const Step& step) const { return step.node - program->graph.nodes.data(); }
  // Made on the first request.
  const PlanDescription& description() const;
  mutable std::shared_ptr<const PlanDescription> described;  // under lock_briefly()
};

}  // namespace jumar
