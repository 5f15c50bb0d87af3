#include "report.h"

#include <algorithm>

#include "base/text.h"

namespace jumar::cli {
namespace {

std::string sizes_text(const Shape& shape, std::string_view separator) {
  std::vector<std::string> sizes;
  for (const int64_t size : shape) sizes.push_back(size == kUnknownDim ? "?" : std::to_string(size));
  return join(sizes, separator);
}

// The first few only: a Concat may have hundreds of inputs, and a step has one line.
std::string shapes_text(const TensorTypes& types) {
  constexpr size_t kShown = 2;
  std::vector<std::string> shapes;
  for (const TensorType& type : types) {
    if (type.element == DataType::undefined) continue;
    shapes.push_back(type.shape.empty() ? "()" : sizes_text(type.shape, "x"));
  }
  if (shapes.size() > kShown) {
    shapes[kShown] = fmt::format("+{}", shapes.size() - kShown);
    shapes.resize(kShown + 1);
  }
  return shapes.empty() ? "?" : join(shapes, " ");
}

Json types_json(const TensorTypes& types) {
  std::vector<Json> items;
  for (const TensorType& type : types) items.push_back(type_json(type));
  return items;
}

}  // namespace

int64_t total_flops(const Plan& plan) {
  int64_t flops = 0;
  for (const StepInfo& step : plan.steps()) flops += step.cost.flops;
  return flops;
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string type_text(const Port& port) {
  const std::string element = port.element == DataType::undefined ? "?" : to_string(port.element);
  return fmt::format("{}[{}]", element, port.shape ? sizes_text(*port.shape, ",") : "...");
}

std::string port_list(const std::vector<Port>& ports) {
  std::vector<std::string> items;
  items.reserve(ports.size());
  for (const Port& port : ports) items.push_back(fmt::format("'{}' {}", port.name, type_text(port)));
  return items.empty() ? "no inputs" : join(items, ", ");
}

std::string shapes_text(const StepInfo& step) { return shapes_text(step.inputs) + " > " + shapes_text(step.outputs); }

Json type_json(const TensorType& type) {
  if (type.element == DataType::undefined) return {};
  return Json::object({{"type", to_string(type.element)}, {"shape", type.shape}});
}

Json port_json(const Port& port) {
  return Json::object({{"name", port.name},
                       {"type", port.element == DataType::undefined ? Json() : Json(to_string(port.element))},
                       {"shape", port.shape ? Json(*port.shape) : Json()}});
}

Json step_json(const StepInfo& step) {
  return Json::object({{"op", step.op},
                       {"nodes", step.nodes},
                       {"kernel", step.kernel},
                       {"tier", step.tier},
                       {"note", step.note},
                       {"declined", step.declined},
                       {"inputs", types_json(step.inputs)},
                       {"outputs", types_json(step.outputs)},
                       {"flops", step.cost.flops},
                       {"bytes", step.cost.bytes}});
}

void print_table(std::string_view alignment, const std::vector<Row>& rows) {
  std::vector<size_t> widths(alignment.size());
  for (const Row& row : rows) {
    for (size_t column = 0; column < row.size(); ++column)
      widths[column] = std::max(widths[column], row[column].size());
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t column = 0; column < row.size(); ++column) {
      const std::string padding(widths[column] - row[column].size(), ' ');
      line += "  " + (alignment[column] == '>' ? padding + row[column] : row[column] + padding);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    fmt::print("{}\n", line);
  }
}

}  // namespace jumar::cli
