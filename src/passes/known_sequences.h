// Follows the sequences whose items are known values, so that reading them needs no sequence at run time. PyTorch
// exports unbind, split and lists in this way.
#pragma once

#include <map>
#include <vector>

#include "graph/builder.h"

namespace jumar {

class KnownSequences {
 public:
  explicit KnownSequences(Graph& graph) : graph_(graph), builder_(graph) {}

  // Takes the graph's sequence and optional operators in order, and may append nodes to the graph. Returns the value
  // that can stand for the node's output, or kNoValue. A node that makes a sequence always stays, for other readers.
  ValueId visit(const Node& node);

 private:
  using Items = std::vector<ValueId>;

  void split(const Node& node);
  ValueId read(const Node& node, const Items& items);
  ValueId join(const Node& node, Items items);

  Graph& graph_;
  Builder builder_;
  std::map<ValueId, Items> items_;
};

}  // namespace jumar
