// The memory of one run in progress. All plans of a model draw on one pool, so there are only as many arenas as there
// have been concurrent runs, each of the largest size that was needed.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "device/device.h"
#include "engine/replays.h"

namespace jumar {

struct Workspace {
  std::span<std::byte> arena;
  std::shared_ptr<std::byte> owned_arena;
  std::vector<uintptr_t> bases;    // by Location::base
  std::vector<Operand> operands;   // of the current step
  std::vector<Tensor> tensors;     // the results of dynamic steps
  std::unique_ptr<Stream> stream;  // if the device has any
  Replays replays;
};

class WorkspacePool {
 public:
  // The first workspace uses `memory` as its arena, if that is large enough and the device can use the host's.
  WorkspacePool(const Device& device, std::span<std::byte> memory);

  struct GiveBack {
    WorkspacePool* pool;
    void operator()(Workspace* workspace) const;
  };
  std::unique_ptr<Workspace, GiveBack> take(size_t arena_bytes);

 private:
  const Device& device_;
  std::vector<std::unique_ptr<Workspace>> all_;
  std::vector<Workspace*> idle_;
};

}  // namespace jumar
