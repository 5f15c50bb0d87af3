#include "passes/port_casts.h"

#include "graph/builder.h"

namespace jumar {

void cast_input(Graph& graph, Port& port, DataType element) {
  if (port.element == element) return;
  const ValueId outside = graph.add_value(port.name);
  graph.nodes.insert(graph.nodes.begin(), {.name = port.name + "/cast",
                                           .op = "Cast",
                                           .inputs = {outside},
                                           .outputs = {port.value},
                                           .attributes = {{"to", static_cast<int64_t>(port.element)}}});
  port.value = outside;
  port.element = element;
}

void cast_output(Graph& graph, Port& port, DataType element) {
  if (port.element == element) return;
  Builder builder(graph);
  builder.set_name(port.name + "/cast");
  port.value = builder.cast(port.value, element);
  port.element = element;
}

}  // namespace jumar
