// Aligned memory for tensors, arenas and packed weights.
#pragma once

#include <cstddef>
#include <memory>

namespace jumar {

// A cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;

// Uninitialised and never null; fails as out_of_memory. Large blocks ask for huge pages, which saves most of the page
// faults of a load and the TLB misses of streaming weights.
std::shared_ptr<std::byte> allocate(size_t bytes, size_t alignment = kAlignment);

}  // namespace jumar
