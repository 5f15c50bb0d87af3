// What --dynamic_batch_size, --dynamic_image_size, --dynamic_dims and ranges mean for a model's inputs.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "compiler/compile.h"

namespace jumar {

struct NamedGear {
  Shape key;           // as Gear::key
  InputShapes shapes;  // of the inputs that the flags name, and of any other that varies
};

// Fills the variable dimensions from each of the options' gears. `inputs` may be empty if the flags name all that vary.
std::vector<NamedGear> expand_gears(const CompileOptions& options, std::span<const Port> inputs);

// The gears or ranges of the options, for the inputs that import_model() gave.
ShapeLimits find_limits(std::span<const Port> inputs, const CompileOptions& options);

// Fails, naming the gear, unless the model takes each. The outputs then declare the sizes on which all gears agree.
void check_gears(Graph& graph, const ShapeLimits& limits);

// For a command that runs one set of shapes: fixes the inputs to the first gear that fits what their ports declare, or
// checks the fixed ones against their ranges.
void narrow_to_limits(Graph& graph, const ShapeLimits& limits);

}  // namespace jumar
