// Remembers what was folded from weights, such as a transposed matrix. Plans for other shapes then get the same tensor
// without the work, and so find its packed form too. Not thread-safe.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "graph/graph.h"

namespace jumar {

class FoldCache {
 public:
  struct Fold;
  using Folds = std::vector<std::shared_ptr<const Fold>>;

  // Like jumar::evaluate(). No input may be borrowed.
  std::vector<Tensor> evaluate(const Node& node, std::span<const Tensor> inputs);

  // A fold is remembered while somebody holds it. This replaces `held` with those that were used since the last call.
  void hand_over(Folds& held);

 private:
  std::unordered_map<std::string, std::weak_ptr<const Fold>> folds_;
  Folds used_;
};

}  // namespace jumar
