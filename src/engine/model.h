// The one engine, behind AscendCL, the commands and Python alike:
//
//   Graph --prepare--> Program --bind--> Plan --run--> outputs
//
// Preparing rewrites the graph, once. Binding works out the sizes, tiles and offsets for one set of input shapes.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/options.h"
#include "engine/plan.h"
#include "om/shape_limits.h"

namespace jumar {

class ProgramCache;

// Many threads may use one at once, and a forked child may go on using it.
class Model {
 public:
  // Checks the graph. Static inputs and every gear are prepared and bound now, and then only the packed weights are
  // kept. Borrowed constants are not used after this returns.
  explicit Model(Graph graph, EngineOptions options = {}, ShapeLimits limits = {});
  ~Model();

  // What such a model would need, found without packing anything. All zero unless its inputs are static or in gears.
  static MemoryNeeds measure(Graph graph, EngineOptions options = {}, const ShapeLimits& limits = {});

  const std::vector<Port>& inputs() const { return inputs_; }
  const std::vector<Port>& outputs() const { return outputs_; }
  const Metadata& metadata() const { return metadata_; }
  const ShapeLimits& limits() const { return limits_; }

  // Those that were made at load: the only one, one for each gear, or none.
  std::span<const std::shared_ptr<const Plan>> fixed_plans() const { return fixed_plans_; }
  // Null unless the inputs are static.
  std::shared_ptr<const Plan> static_plan() const;
  // Fails, showing what was expected, if the types do not fit the inputs or the limits. The latest plans are kept.
  std::shared_ptr<const Plan> plan_for(const TensorTypes& input_types) const;
  std::vector<Tensor> run(std::span<const Tensor> inputs) const;

 private:
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  Metadata metadata_;
  ShapeLimits limits_;
  std::vector<std::shared_ptr<const Plan>> fixed_plans_;
  std::unique_ptr<ProgramCache> programs_;  // if there are none
};

}  // namespace jumar
