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

// A plan is made for its inputs' types, with these exceptions.
struct Treatment {
  OperandMask by_value = 0;  // constants to the plan
  OperandMask open = 0;      // of any type, like every sequence: what reads them is a dynamic step
};

class PlanCache {
 public:
  // What the input ports declare is ignored. Inputs for which `constants` has a tensor always have that value.
  PlanCache(Graph graph, std::shared_ptr<Resources> resources, std::span<const Tensor> constants = {});

  std::shared_ptr<const Plan> plan_for(std::span<const Tensor> inputs, Treatment treatment = {});
  std::vector<Tensor> run(std::span<const Tensor> inputs, Treatment treatment = {}) {
    return plan_for(inputs, treatment)->run(inputs);
  }

 private:
  struct Entry {
    std::vector<Tensor> known;  // as specialize() takes them
    std::shared_ptr<const Plan> plan;
  };
  std::shared_ptr<const Plan> find(std::span<const Tensor> inputs, Treatment treatment);

  Graph graph_;
  std::shared_ptr<Resources> resources_;
  // Those of the latest plan. What comes from weights alone is in every plan, and what depends on a shape soon goes.
  FoldCache::Folds folds_;
  std::mutex mutex_;
  std::list<Entry> entries_;  // the latest first
};

}  // namespace jumar
