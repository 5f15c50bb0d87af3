#include "passes/fold_cache.h"

#include <algorithm>
#include <utility>

#include "ops/registry.h"
#include "passes/key.h"

namespace jumar {

struct FoldCache::Fold {
  std::vector<Tensor> inputs;  // held, so that no other constant can get their addresses
  std::vector<Tensor> outputs;
};

std::vector<Tensor> FoldCache::evaluate(const Node& node, std::span<const Tensor> inputs) {
  const auto is_large = [](const Tensor& input) { return input.bytes() > kSmallConstant; };
  if (std::ranges::none_of(inputs, is_large)) return jumar::evaluate(node, inputs);

  Key key;
  key.add(node.op);
  key.add(node.version);
  key.add(node.outputs.size());
  for (const ValueId id : node.outputs) key.add(id == kNoValue);
  key.add(inputs.size());
  for (const Tensor& input : inputs) {
    if (is_large(input)) {
      key.add(static_cast<int>(input.element()));
      key.add(input.shape());
      key.add(reinterpret_cast<uintptr_t>(input.data()));
    } else {
      key.add(input);
    }
  }
  key.add(node.attributes);

  std::weak_ptr<const Fold>& known = folds_[key.take()];
  std::shared_ptr<const Fold> fold = known.lock();
  if (!fold) {
    fold = std::make_shared<Fold>(Fold{{inputs.begin(), inputs.end()}, jumar::evaluate(node, inputs)});
    known = fold;
  }
  used_.push_back(fold);
  return fold->outputs;
}

void FoldCache::hand_over(Folds& held) {
  held = std::exchange(used_, {});
  std::erase_if(folds_, [](const auto& entry) { return entry.second.expired(); });
}

}  // namespace jumar
