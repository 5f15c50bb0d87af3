// The latest plans of one graph, each made when its input types first come. It serves a model with variable shapes, the
// body of a control-flow node and the one node of a dynamic step. It may be used from many threads at once.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "plan/resources.h"

namespace jumar {

class PlanCache {
 public:
  // What the input ports declare is ignored. Inputs for which `constants` has a tensor always have that value.
  PlanCache(Graph graph, std::shared_ptr<Resources> resources, std::span<const Tensor> constants = {});

  // Only the inputs' types count, but for those marked in `by_value`, which are constants to the plan.
  std::shared_ptr<const Plan> plan_for(std::span<const Tensor> inputs, OperandMask by_value = 0);
  std::vector<Tensor> run(std::span<const Tensor> inputs, OperandMask by_value = 0) {
    return plan_for(inputs, by_value)->run(inputs);
  }

 private:
  struct Entry {
    std::vector<Tensor> known;  // as specialize() takes them
    std::shared_ptr<const Plan> plan;
  };
  std::shared_ptr<const Plan> find(std::span<const Tensor> inputs);

  Graph graph_;
  std::shared_ptr<Resources> resources_;
  // Those of the latest plan. What comes from weights alone is in every plan, and what depends on a shape soon goes.
  FoldCache::Folds folds_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // the latest first
};

}  // namespace jumar
