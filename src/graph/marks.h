// Follows a model's tensors through the rewrites of a plan. A mark takes the place of a value's name, so it goes
// wherever the value goes, and is gone when the value is fused away.
#pragma once

#include <optional>

#include "graph/graph.h"

namespace jumar {

// The value holds Transpose(tensor, order).
struct Mark {
  ValueId tensor = kNoValue;  // in the graph as it was when it was marked
  Shape order;                // empty if the axes are as in the model
};

void set_mark(Value& value, const Mark& mark);
std::optional<Mark> mark_of(const Value& value);

// `heir` holds Transpose(value, order) and stands for it from now on. It takes the mark, unless it has another.
void pass_mark(const Value& value, Value& heir, const Shape& order = {});

}  // namespace jumar
