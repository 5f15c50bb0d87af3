#include "engine/workspace.h"

#include <algorithm>

#include "base/locks.h"
#include "base/memory.h"

namespace jumar {
namespace {

constexpr size_t kMostHeadroom = size_t{16} << 20;

}  // namespace

WorkspacePool::WorkspacePool(const Device& device, std::span<std::byte> memory) : device_(device) {
  idle_.push_back(all_.emplace_back(std::make_unique<Workspace>()).get());
  if (!device.shares_host_memory()) return;
  idle_[0]->arena = memory.subspan(std::min(memory.size(), -reinterpret_cast<uintptr_t>(memory.data()) % kAlignment));
}

std::unique_ptr<Workspace, WorkspacePool::GiveBack> WorkspacePool::take(size_t arena_bytes) {
  std::unique_ptr<Workspace, GiveBack> workspace(nullptr, {this});
  {
    const auto lock = lock_briefly(this);
    if (idle_.empty()) {
      idle_.reserve(all_.size() + 1);  // so that giving back cannot fail
      idle_.push_back(all_.emplace_back(std::make_unique<Workspace>()).get());
    }
    workspace.reset(idle_.back());
    idle_.pop_back();
  }
  if (!workspace->stream) workspace->stream = device_.open_stream();
  if (workspace->arena.size() < arena_bytes || workspace->arena.data() == nullptr) {
    // What grows once will again, as a cache of keys does with each token. Pages that are not touched cost nothing.
    if (workspace->owned_arena) arena_bytes += std::min(arena_bytes / 4, kMostHeadroom);
    workspace->arena = {};
    workspace->owned_arena.reset();
    workspace->owned_arena = device_.allocate(arena_bytes);
    workspace->arena = {workspace->owned_arena.get(), arena_bytes};
  }
  return workspace;
}

void WorkspacePool::GiveBack::operator()(Workspace* workspace) const {
  workspace->tensors.clear();
  const auto lock = lock_briefly(pool);
  pool->idle_.push_back(workspace);
}

}  // namespace jumar
