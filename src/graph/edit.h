// What passes share: who makes and reads each value, and whole-graph clean-ups. All take linear time.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace jumar {

// The edges of a graph as they were when this was made. It stays valid until a node is added or removed, so a pass
// edits nodes in place, retires the ones that it has absorbed, and calls remove_dead() at its end.
class Edges {
 public:
  explicit Edges(Graph& graph);

  // Null for an input, a constant or kNoValue, and when `op` is given and the node is another operator.
  Node* producer(ValueId id, std::string_view op = {}) const;
  // A node that reads the value twice is listed twice.
  std::span<Node* const> consumers(ValueId id) const;
  bool is_output(ValueId id) const;
  // The node that reads the value, if it is read exactly once, is no graph output and that node is an `op`.
  Node* only_consumer(ValueId id, std::string_view op = {}) const;

 private:
  struct Entry {
    Node* producer = nullptr;
    std::vector<Node*> consumers;
    bool is_output = false;
  };
  const Entry& entry(ValueId id) const;

  std::vector<Entry> entries_;
};

// Records that `node` now does the work of `absorbed`, and empties `absorbed` for remove_dead() to drop.
void absorb(Node& node, Node& absorbed);

// Makes the last of `members` one `op` node with all of them, in this order, as its "body", and absorbs the others.
// They have one output each, of known type, and only the last one's is read from outside.
void fuse_into_body(const Graph& graph, std::span<Node* const> members, std::string op);

// Drops the nodes and values that no output depends on. Values are renumbered.
void remove_dead(Graph& graph);

// Restores the order of the nodes, moving as few as possible. Fails on a cycle.
void sort_nodes(Graph& graph);

// For a graph from outside. The kernels of the operators that exist only in plans rely on what the rewrites have
// checked.
void check_no_plan_operators(const Graph& graph);

// Fails beyond a count of nodes that is far above any real model's.
void check_node_count(size_t count);

// Checks a graph from outside, with its subgraphs: that count, ids in range, and each value made once and before it is
// read.
void check_structure(const Graph& graph);

// Copies the values of `body` into `graph`, and returns nodes that compute the outputs of `node` as `body` does from
// `inputs`. The caller puts them in the place of `node`.
std::vector<Node> inline_body(Graph& graph, const Node& node, const Graph& body, std::span<const ValueId> inputs);

// Copies every borrowed constant, in subgraphs too, so that the file or buffer behind them can go.
void own_constants(Graph& graph);
void own_constants(Attributes& attributes);

}  // namespace jumar
