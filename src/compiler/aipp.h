// What atc's --insert_op_conf does to a model.
#pragma once

#include <string>

#include "graph/graph.h"
#include "om/shape_limits.h"

namespace jumar {

// Puts AIPP before each input that the file names, which then takes bytes. Dynamic AIPP also appends an input for its
// settings. The gears and ranges change with the inputs. Call it once the inputs have their shapes and formats.
void insert_aipp(Graph& graph, const std::string& config_path, ShapeLimits& limits);

}  // namespace jumar
