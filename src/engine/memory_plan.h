// Gives every value of known type a place: in the arena, in a caller's buffer, or inside another value. Views, and
// Concat, Split and Slice where the kernels around them allow it, become addressing instead of copies.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/function_ref.h"
#include "engine/sizes.h"

namespace jumar {

// An address is Workspace::bases[base] + offset.
struct Location {
  static constexpr int32_t kNowhere = 0;  // null, or for a constant its own address
  static constexpr int32_t kArena = 1;
  static constexpr int32_t kFirstPort = 2;  // the caller's inputs, then the outputs

  int32_t base = kNowhere;
  size_t offset = 0;
  int64_t pitch = 0;
  const int64_t* strides = nullptr;  // into MemoryPlan::strides
};

struct MemoryPlan {
  std::vector<Location> values;
  Shape strides;
  std::vector<Location> scratch;   // by node
  std::vector<uint8_t> is_elided;  // by node: its outputs are in place without running it
  size_t arena_bytes = 0;

  struct Block {
    size_t offset;
    size_t bytes;
    size_t first_node;
    size_t last_node;  // SIZE_MAX if it holds an output
    bool is_scratch;
  };
  std::vector<Block> blocks;  // all that were taken from the arena
};

// `bindings` has one entry for each node; it is empty for views and dynamic steps.
MemoryPlan plan_memory(const Sizes& sizes, std::span<const Binding* const> bindings,
                       FunctionRef<const std::byte*(ValueId constant)> address_of);

}  // namespace jumar
