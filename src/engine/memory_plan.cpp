#include "engine/memory_plan.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "engine/nesting.h"
#include "engine/poison.h"

namespace jumar {
namespace {

// First fit, at the lowest address: what was freed last is used again while it is still in the cache.
class ArenaLayout {
 public:
  size_t take(size_t bytes) {
    bytes = aligned(bytes);
    for (auto gap = gaps_.begin(); gap != gaps_.end(); ++gap) {
      const auto [offset, size] = *gap;
      if (size < bytes && offset + size != end_) continue;
      if (size > bytes) {
        *gap = {offset + bytes, size - bytes};
      } else {
        gaps_.erase(gap);
      }
      end_ = std::max(end_, offset + bytes);
      return offset;
    }
    require(end_ < SIZE_MAX / 2, "the model's tensors need more memory than can be addressed");
    end_ += bytes;
    return end_ - bytes;
  }

  void give_back(size_t offset, size_t bytes) {
    Gap freed{offset, aligned(bytes)};
    auto next = std::ranges::lower_bound(gaps_, offset, {}, &Gap::offset);
    if (next != gaps_.end() && next->offset == offset + freed.size) {
      freed.size += next->size;
      next = gaps_.erase(next);
    }
    if (next != gaps_.begin() && next[-1].offset + next[-1].size == offset) {
      next[-1].size += freed.size;
    } else {
      gaps_.insert(next, freed);
    }
  }

  size_t size() const { return end_; }

 private:
  struct Gap {
    size_t offset;
    size_t size;
  };

  // Under AddressSanitizer, a poisoned gap follows each block.
  static size_t aligned(size_t bytes) {
    return round_up(static_cast<int64_t>(std::max<size_t>(bytes, 1)), kAlignment) + (kPoisonsArena ? kAlignment : 0);
  }

  std::vector<Gap> gaps_;  // by offset
  size_t end_ = 0;
};

using ValueKind = Program::ValueKind;

class MemoryPlanner {
 public:
  MemoryPlanner(const Sizes& sizes, std::span<const Binding* const> bindings)
      : sizes_(sizes),
        graph_(sizes.program().graph),
        bindings_(bindings),
        nesting_(nest_values(sizes, bindings)),
        roots_(graph_.values.size()) {}

  MemoryPlan run(FunctionRef<const std::byte*(ValueId)> address_of) {
    for (ValueId id = 0; id < std::ssize(roots_); ++id) {
      if (!sizes_.is(id, ValueKind::constant) && !sizes_.is(id, ValueKind::taped)) continue;
      roots_[id].location.offset = reinterpret_cast<uintptr_t>(address_of(id));
    }
    place_ports();
    find_last_uses();
    MemoryPlan plan{.strides = std::move(nesting_.strides), .is_elided = std::move(nesting_.is_elided)};
    plan.scratch.reserve(graph_.nodes.size());
    plan.values.reserve(roots_.size());
    blocks_.reserve(graph_.nodes.size());
    for (size_t index = 0; index < graph_.nodes.size(); ++index) plan.scratch.push_back(place_operands(index));
    for (const Nest& nest : nesting_.values) {
      const Location& root = roots_[nest.root].location;
      plan.values.push_back({root.base, root.offset + nest.offset, nest.pitch,
                             nest.strides >= 0 ? &plan.strides[nest.strides] : nullptr});
    }
    plan.arena_bytes = arena_.size();
    plan.blocks = std::move(blocks_);
    return plan;
  }

 private:
  struct Root {
    Location location;
    size_t last_use = 0;
    bool holds_arena = false;
    size_t block = 0;
  };

  // A view of a constant is not.
  bool is_planned(ValueId id) const { return id != kNoValue && sizes_.is(root_id(id), ValueKind::planned); }
  ValueId root_id(ValueId id) const { return nesting_.values[id].root; }
  Root& root(ValueId id) { return roots_[root_id(id)]; }
  size_t root_bytes(ValueId id) const {
    const Tensor& tensor = sizes_.tensor(root_id(id));
    const Nest& nest = nesting_.values[id];
    return nest.is_padded ? tensor.bytes() / tensor.dim(-1) * nest.pitch : tensor.bytes();
  }
  bool fills_root(ValueId id) const { return sizes_.tensor(id).bytes() == root_bytes(id); }

  void place_ports() {
    int32_t base = Location::kFirstPort;
    for (const Port& port : graph_.inputs) roots_[port.value].location.base = base++;
    for (const Port& port : std::span(graph_.outputs).first(sizes_.program().own_outputs)) {
      if (is_planned(port.value) && fills_root(port.value) && root(port.value).location.base == Location::kNowhere) {
        root(port.value).location.base = base;
      }
      ++base;
    }
  }

  void find_last_uses() {
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      for (const auto* ids : {&graph_.nodes[index].inputs, &graph_.nodes[index].outputs}) {
        for (const ValueId id : *ids) {
          if (is_planned(id)) root(id).last_use = index;
        }
      }
    }
    for (const Port& port : graph_.outputs) root(port.value).last_use = SIZE_MAX;
  }

  // An input that dies in this node and that its first output may overwrite.
  ValueId reusable_input(size_t index) {
    const Node& node = graph_.nodes[index];
    const auto may_overwrite = [&](size_t position) {
      return (bindings_[index]->in_place_inputs & operand_bit(position)) != 0 && fills_root(node.inputs[position]);
    };
    if (bindings_[index]->in_place_inputs == 0 || !fills_root(node.outputs[0])) return kNoValue;
    for (const ValueId id : node.inputs) {
      if (!is_planned(id) || !root(id).holds_arena || root(id).last_use != index) continue;
      bool allowed = root_bytes(id) == root_bytes(node.outputs[0]);
      for (size_t position = 0; position < node.inputs.size(); ++position) {
        const ValueId other = node.inputs[position];
        if (is_planned(other) && root_id(other) == root_id(id)) allowed = allowed && may_overwrite(position);
      }
      if (allowed) return id;
    }
    return kNoValue;
  }

  size_t take_block(size_t bytes, size_t node, bool is_scratch) {
    blocks_.push_back({arena_.take(bytes), bytes, node, node, is_scratch});
    return blocks_.size() - 1;
  }

  // Returns the place of the node's scratch memory.
  Location place_operands(size_t index) {
    const Node& node = graph_.nodes[index];
    for (const ValueId id : node.outputs) {
      if (!is_planned(id) || root(id).location.base != Location::kNowhere) continue;
      const ValueId donor = id == node.outputs[0] ? reusable_input(index) : kNoValue;
      if (donor != kNoValue) root(donor).holds_arena = false;
      root(id).block = donor != kNoValue ? root(donor).block : take_block(root_bytes(id), index, false);
      blocks_[root(id).block].last_node = root(id).last_use;
      root(id).location = {Location::kArena, blocks_[root(id).block].offset};
      root(id).holds_arena = true;
    }
    Location scratch;
    if (const size_t bytes = bindings_[index]->scratch_bytes; bytes > 0) {
      scratch = {Location::kArena, blocks_[take_block(bytes, index, true)].offset};
      arena_.give_back(scratch.offset, bytes);
    }
    for (const auto* ids : {&node.inputs, &node.outputs}) {
      for (const ValueId id : *ids) {
        if (!is_planned(id) || !root(id).holds_arena || root(id).last_use != index) continue;
        arena_.give_back(root(id).location.offset, root_bytes(id));
        root(id).holds_arena = false;
      }
    }
    return scratch;
  }

  const Sizes& sizes_;
  const Graph& graph_;
  std::span<const Binding* const> bindings_;
  Nesting nesting_;
  std::vector<Root> roots_;  // by value; only the roots' entries are used
  ArenaLayout arena_;
  std::vector<MemoryPlan::Block> blocks_;
};

}  // namespace

MemoryPlan plan_memory(const Sizes& sizes, std::span<const Binding* const> bindings,
                       FunctionRef<const std::byte*(ValueId)> address_of) {
  return MemoryPlanner(sizes, bindings).run(address_of);
}

}  // namespace jumar
