#include "runtime/memory.h"

#include <cstring>
#include <map>
#include <mutex>

#include "base/log.h"
#include "base/memory.h"
#include "runtime/device.h"

namespace jumar::runtime {
namespace {

// A chip rounds each block up to 32 bytes and adds 32 more, and some programs stray into that.
constexpr size_t kSlack = 64;

struct Block {
  std::shared_ptr<std::byte> memory;
  size_t bytes;
  MemoryKind kind;
};

struct Registry {
  std::mutex mutex;
  std::map<const std::byte*, Block> blocks;  // ordered, to find the block around an address
};

const char* name_of(MemoryKind kind) { return kind == MemoryKind::host ? "host" : "device"; }

Block take_block(const void* address) {
  const auto* start = static_cast<const std::byte*>(address);
  auto& registry = immortal<Registry>();
  const std::lock_guard lock(registry.mutex);
  auto entry = registry.blocks.upper_bound(start);
  if (entry != registry.blocks.begin()) {
    --entry;
    const size_t offset = reinterpret_cast<uintptr_t>(start) - reinterpret_cast<uintptr_t>(entry->first);
    if (offset == 0) return std::move(registry.blocks.extract(entry).mapped());
    require(offset >= entry->second.bytes, "{} is {} bytes into a block: pass the address that was allocated", address,
            offset);
  }
  fail(ErrorKind::invalid, "{} has been freed already, or was not allocated through AscendCL", address);
}

void check_target(Buffer target, size_t bytes) {
  require(target.data != nullptr, "the destination is null");
  require(bytes <= target.size, "{} bytes do not fit a destination of {} bytes", bytes, target.size);
}

}  // namespace

void* allocate_memory(MemoryKind kind, size_t bytes) {
  require(bytes != 0, "the size is 0, but must be at least 1");
  if (kind == MemoryKind::device) current_context();
  if (bytes > SIZE_MAX - kSlack) fail(ErrorKind::out_of_memory, "out of memory: {} bytes are needed", bytes);
  Block block{allocate(bytes + kSlack), bytes, kind};
  std::byte* address = block.memory.get();

  auto& registry = immortal<Registry>();
  const std::lock_guard lock(registry.mutex);
  registry.blocks.emplace(address, std::move(block));
  return address;
}

void free_memory(MemoryKind kind, void* address) {
  require(address != nullptr, "the address is null");
  const Block block = take_block(address);
  if (block.kind != kind) {
    log(LogLevel::warning, "{} bytes of {} memory were freed as {} memory, which a chip would refuse", block.bytes,
        name_of(block.kind), name_of(kind));
  }
}

void copy_memory(Buffer target, const void* source, size_t bytes) {
  if (bytes == 0) return;
  check_target(target, bytes);
  if (source == nullptr) fail(ErrorKind::invalid, "the source is null");
  std::memmove(target.data, source, bytes);
}

void fill_memory(Buffer target, uint8_t value, size_t bytes) {
  if (bytes == 0) return;
  check_target(target, bytes);
  std::memset(target.data, value, bytes);
}

}  // namespace jumar::runtime
