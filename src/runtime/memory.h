// The memory that programs allocate through AscendCL. Every block is on record, so a bad free is an error.
#pragma once

#include <cstddef>
#include <cstdint>

namespace jumar::runtime {

enum class MemoryKind : uint8_t { host, device };

// An address with the room that the caller says it has.
struct Buffer {
  static constexpr const char* kNoun = "data buffer";

  void* data = nullptr;
  size_t size = 0;
};

// Device memory belongs to the device of the current context.
void* allocate_memory(MemoryKind kind, size_t bytes);
// `kind` is what the caller takes the block for. Both kinds are the same memory here, so a mix-up is only a warning.
void free_memory(MemoryKind kind, void* address);

// Both take any memory, and do nothing for 0 bytes.
void copy_memory(Buffer target, const void* source, size_t bytes);
void fill_memory(Buffer target, uint8_t value, size_t bytes);

}  // namespace jumar::runtime
