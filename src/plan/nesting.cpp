#include "plan/nesting.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "ops/registry.h"
#include "ops/tensor/slice.h"

namespace jumar {
namespace {

class Nester {
 public:
  Nester(const Graph& graph, std::span<const Binding> bindings)
      : graph_(graph), links_(graph.values.size()), needs_dense_(graph.values.size()), is_fixed_(graph.values.size()) {
    for (size_t id = 0; id < graph.values.size(); ++id) is_fixed_[id] = graph.values[id].is_constant();
    for (const Port& port : graph.inputs) is_fixed_[port.value] = true;
    for (const Port& port : graph.outputs) needs_dense_[port.value] = true;
    for (size_t index = 0; index < graph.nodes.size(); ++index) {
      note_dense(graph.nodes[index].inputs, bindings[index].pitched_inputs);
      note_dense(graph.nodes[index].outputs, bindings[index].pitched_outputs);
    }
  }

  Nesting run() {
    Nesting nesting;
    for (const Node& node : graph_.nodes) nesting.is_elided.push_back(nest(node));
    nesting.values.resize(links_.size());
    for (ValueId id = 0; id < std::ssize(links_); ++id) resolve(id, nesting.values);
    pad_channels(nesting.values);
    return nesting;
  }

 private:
  struct Link {
    ValueId parent = kNoValue;
    size_t offset = 0;
    bool is_columns = false;  // a range of the parent's last axis, so it has the parent's pitch
  };

  void note_dense(const std::vector<ValueId>& ids, OperandMask pitched) {
    for (size_t index = 0; index < ids.size(); ++index) {
      if (ids[index] != kNoValue && (pitched & operand_bit(index)) == 0) needs_dense_[ids[index]] = true;
    }
  }

  // True if the node has nothing left to do.
  bool nest(const Node& node) {
    const Tensor& first_output = graph_.tensor(node.output(0));
    if (!first_output.present()) return false;
    if (operator_of(node).behaviour == Behaviour::view) {
      links_[node.outputs[0]] = {.parent = node.inputs[0]};
      return true;
    }
    if (node.op == "Concat") return nest_pieces(node.outputs[0], node.inputs, node.attributes.integer("axis"));
    if (node.op == "Split") return nest_pieces(node.inputs[0], node.outputs, node.attributes.integer("axis", 0));
    if (node.op == "Slice") return nest_slice(node);
    return false;
  }

  bool nest_pieces(ValueId whole, const std::vector<ValueId>& pieces, int64_t axis) {
    axis = normalize_axis(axis, graph_.tensor(whole).rank());
    bool all = true;
    int64_t start = 0;
    for (const ValueId piece : pieces) {
      if (piece == kNoValue) return false;
      if (graph_.tensor(piece).count() == 0) continue;
      all = link(piece, whole, axis, start) && all;
      start += graph_.tensor(piece).dim(axis);
    }
    return all;
  }

  bool nest_slice(const Node& node) {
    const std::vector<Tensor> inputs = graph_.tensors(node.inputs);
    const std::vector<SliceRange> ranges = slice_ranges(Call(node, inputs));
    int64_t cut_axis = -1;
    for (int64_t axis = 0; axis < std::ssize(ranges); ++axis) {
      if (ranges[axis].count > 1 && ranges[axis].step != 1) return false;
      if (ranges[axis].count == inputs[0].dim(axis)) continue;
      if (cut_axis >= 0) return false;
      cut_axis = axis;
    }
    return cut_axis >= 0 && link(node.outputs[0], node.inputs[0], cut_axis, ranges[cut_axis].start);
  }

  // Puts `piece` at `start` along `axis` of `whole`, if everything that touches them can follow.
  bool link(ValueId piece, ValueId whole, int64_t axis, int64_t start) {
    const Tensor& tensor = graph_.tensor(whole);
    const bool is_contiguous = element_count(tensor.shape(), 0, axis) == 1;
    if (is_contiguous) piece = viewed_value(piece);
    if (is_fixed_[piece] || graph_.is_constant(whole) || links_[piece].parent != kNoValue) return false;
    if (is_contiguous) {
      // With a single row, a pitch makes no difference.
      if (axis != tensor.rank() - 1) {
        if (links_[whole].is_columns) return false;
        needs_dense_[whole] = true;
      }
    } else if (axis != tensor.rank() - 1 || needs_dense_[piece]) {
      return false;
    }
    const int64_t elements = start * element_count(tensor.shape(), axis + 1, tensor.rank());
    links_[piece] = {whole, elements * size_of(tensor.element()), !is_contiguous};
    return true;
  }

  // The value that `id` is a reshaped form of.
  ValueId viewed_value(ValueId id) const {
    while (links_[id].parent != kNoValue && graph_.tensor(links_[id].parent).count() == graph_.tensor(id).count() &&
           !links_[id].is_columns) {
      id = links_[id].parent;
    }
    return id;
  }

  void resolve(ValueId id, std::vector<Nest>& nests) const {
    std::vector<ValueId> chain;
    for (; id != kNoValue && nests[id].root == kNoValue; id = links_[id].parent) chain.push_back(id);
    for (auto step = chain.rbegin(); step != chain.rend(); ++step) {
      const Link& link = links_[*step];
      const Tensor& tensor = graph_.tensor(*step);
      const Nest parent = link.parent == kNoValue ? Nest{.root = *step} : nests[link.parent];
      const int64_t dense_pitch = tensor.rank() == 0 ? 1 : tensor.dim(-1);
      nests[*step] = {parent.root, parent.offset + link.offset, link.is_columns ? parent.pitch : dense_pitch};
    }
  }

  // With 255 channels, each store of a convolution would straddle two cache lines.
  void pad_channels(std::vector<Nest>& nests) const {
    constexpr int64_t kLineFloats = kAlignment / sizeof(float);
    constexpr int64_t kChannelsPerPad = 32;
    std::vector<bool> is_linked(links_.size());
    for (size_t id = 0; id < links_.size(); ++id) {
      if (links_[id].parent != kNoValue) is_linked[id] = is_linked[links_[id].parent] = true;
    }
    for (const Node& node : graph_.nodes) {
      const ValueId id = node.output(0);
      if (node.op != "nhwc.Conv" || !graph_.tensor(id).present() || is_linked[id] || needs_dense_[id]) continue;
      const int64_t channels = nests[id].pitch;
      const int64_t padded = round_up(channels, kLineFloats);
      if (padded == channels || (padded - channels) * kChannelsPerPad > channels) continue;
      nests[id].pitch = padded;
      nests[id].is_padded = true;
    }
  }

  const Graph& graph_;
  std::vector<Link> links_;
  std::vector<bool> needs_dense_;
  std::vector<bool> is_fixed_;  // its address is not ours to choose
};

}  // namespace

Nesting nest_values(const Graph& graph, std::span<const Binding> bindings) { return Nester(graph, bindings).run(); }

}  // namespace jumar
