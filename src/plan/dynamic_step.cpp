#include "plan/dynamic_step.h"

#include "graph/edit.h"

namespace jumar {

DynamicKernel bind_dynamic(const Graph& /*graph*/, const Node& node, const ProgramOptions& /*options*/) {
  Node copy = node;
  own_constants(copy.attributes);
  return [copy = std::move(copy)](std::span<const Tensor> inputs) { return evaluate(copy, inputs); };
}

}  // namespace jumar
