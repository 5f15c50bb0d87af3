#include "plan/workspace.h"

#include <algorithm>

#include "base/memory.h"

namespace jumar {

WorkspacePool::WorkspacePool(std::span<std::byte> memory) {
  idle_.push_back(all_.emplace_back(std::make_unique<Workspace>()).get());
  idle_[0]->arena = memory.subspan(std::min(memory.size(), -reinterpret_cast<uintptr_t>(memory.data()) % kAlignment));
}

std::unique_ptr<Workspace, WorkspacePool::GiveBack> WorkspacePool::take(size_t arena_bytes) {
  std::unique_ptr<Workspace, GiveBack> workspace(nullptr, {this});
  {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) {
      idle_.reserve(all_.size() + 1);  // so that giving back cannot fail
      idle_.push_back(all_.emplace_back(std::make_unique<Workspace>()).get());
    }
    workspace.reset(idle_.back());
    idle_.pop_back();
  }
  if (workspace->arena.size() < arena_bytes || workspace->arena.data() == nullptr) {
    workspace->arena = {};
    workspace->owned_arena.reset();
    workspace->owned_arena = allocate(arena_bytes);
    workspace->arena = {workspace->owned_arena.get(), arena_bytes};
  }
  return workspace;
}

void WorkspacePool::GiveBack::operator()(Workspace* workspace) const {
  workspace->tensors.clear();
  const std::scoped_lock lock(pool->mutex_);
  pool->idle_.push_back(workspace);
}

}  // namespace jumar
