#include "plan/plan_cache.h"

#include <algorithm>
#include <cstring>

#include "graph/edit.h"
#include "passes/infer_bodies.h"
#include "plan/planner.h"

namespace jumar {
namespace {

// A cached plan holds its steps and the constants that depend on its shapes. Weights and arenas are shared.
constexpr size_t kCachedPlans = 32;

bool is_open(std::span<const Tensor> inputs, size_t index, Treatment treatment) {
  return !inputs[index].present() || inputs[index].is_sequence() || (treatment.open & operand_bit(index)) != 0;
}

bool matches(std::span<const Tensor> known, std::span<const Tensor> inputs, Treatment treatment) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Tensor& key = known[index];
    if (is_open(inputs, index, treatment) ? key.present() : key.type() != inputs[index].type()) return false;
    if (key.has_data() && std::memcmp(key.data(), inputs[index].data(), key.bytes()) != 0) return false;
  }
  return true;
}

}  // namespace

PlanCache::PlanCache(Graph graph, std::shared_ptr<Resources> resources, std::span<const Tensor> constants)
    : graph_(std::move(graph)), resources_(std::move(resources)) {
  specialize(graph_, constants);
  own_constants(graph_);
}

std::shared_ptr<const Plan> PlanCache::find(std::span<const Tensor> inputs, Treatment treatment) {
  const std::scoped_lock lock(mutex_);
  const auto found =
      std::ranges::find_if(entries_, [&](const Entry& entry) { return matches(entry.known, inputs, treatment); });
  if (found == entries_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, found);
  return found->plan;
}

std::shared_ptr<const Plan> PlanCache::plan_for(std::span<const Tensor> inputs, Treatment treatment) {
  if (auto plan = find(inputs, treatment)) return plan;
  const std::scoped_lock planning(resources_->planning);
  if (auto plan = find(inputs, treatment)) return plan;  // another thread has just made it

  std::vector<Tensor> known(inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Tensor& input = inputs[index];
    if (is_open(inputs, index, treatment)) continue;
    known[index] = (treatment.by_value & operand_bit(index)) != 0 ? input.clone() : Tensor::placeholder(input.type());
  }
  Graph graph = graph_;
  specialize(graph, known);
  std::shared_ptr<const Plan> plan = make_plan(std::move(graph), resources_, resources_->weights, &resources_->folds);
  {
    const std::scoped_lock lock(mutex_);
    entries_.push_front({std::move(known), plan});
    if (entries_.size() > kCachedPlans) entries_.pop_back();
  }
  resources_->folds.hand_over(folds_);
  resources_->weights.forget_unused();
  return plan;
}

}  // namespace jumar
