#include "compiler/atc/json.h"

#include <cmath>

#include "base/json.h"
#include "base/text.h"
#include "ops/registry.h"

namespace jumar::atc {
namespace {

// Enough for the axes, pads and sizes that nodes take as constants.
constexpr int64_t kListedElements = 16;

std::string text_of(const Json& json) { return json.dump() + "\n"; }

// With the digits of the number's own type. JSON has no infinity and no NaN, so those are texts.
template <typename Real>
Json real_json(Real number) {
  const std::string digits = fmt::format("{}", number);
  return std::isfinite(number) ? Json::parse(digits) : Json(digits);
}

// Adds to the object `json`.
Json tensor_json(const Tensor& tensor, Json json = Json::object({})) {
  if (!tensor.present()) return json;
  json = json.with("type", to_string(tensor.element()));
  json = json.with("shape", tensor.shape());
  if (!tensor.has_data()) return json;
  json = json.with("constant", true);
  if (tensor.count() > kListedElements) return json;
  if (tensor.element() == DataType::float64) {
    json = json.with("values", Json::list(tensor.to_vector<double>(), real_json<double>));
  } else if (kFloats.contains(tensor.element())) {
    json = json.with("values", Json::list(tensor.to_vector<float>(), real_json<float>));
  } else {
    json = json.with("values", tensor.to_vector<int64_t>());
  }
  return json;
}

Json graph_json(const Graph& graph);

struct ContentJson {
  Json operator()(float number) const { return real_json(number); }
  Json operator()(const std::vector<float>& numbers) const { return Json::list(numbers, real_json<float>); }
  Json operator()(const Tensor& tensor) const { return tensor_json(tensor); }
  Json operator()(const std::shared_ptr<const Graph>& body) const { return graph_json(*body); }
  Json operator()(const auto& plain) const { return plain; }
};

Json node_json(const Graph& graph, const Node& node) {
  const auto value_json = [&](ValueId id) {
    if (id == kNoValue) return Json();
    return tensor_json(graph.tensor(id), Json::object({{"id", id}, {"name", graph.values[id].name}}));
  };
  Json attributes = Json::object({});
  for (const Attribute& attribute : node.attributes) {
    attributes = attributes.with(attribute.name, std::visit(ContentJson(), attribute.content));
  }
  return Json::object({{"name", node.name},
                       {"op", node.op},
                       {"opset", node.version},
                       {"inputs", Json::list(node.inputs, value_json)},
                       {"outputs", Json::list(node.outputs, value_json)},
                       {"attributes", attributes},
                       {"merged", node.merged}});
}

Json port_json(const Port& port) {
  Json json = Json::object({{"id", port.value}, {"name", port.name}});
  if (port.element != DataType::undefined) json = json.with("type", to_string(port.element));
  if (port.shape) json = json.with("shape", *port.shape);
  if (!port.format.empty()) json = json.with("format", port.format);
  if (!port.source.empty()) json = json.with("source", port.source);
  return json;
}

Json graph_json(const Graph& graph) {
  return Json::object({{"name", graph.name},
                       {"inputs", Json::list(graph.inputs, port_json)},
                       {"outputs", Json::list(graph.outputs, port_json)},
                       {"nodes", Json::list(graph.nodes, [&](const Node& node) { return node_json(graph, node); })}});
}

// Empty if the node is supported.
std::string objection_to(const Node& node) try {
  check_operators({.nodes = {node}});
  return {};
} catch (const Error& error) {
  // The first line announces the list, and the last gives advice.
  const std::vector<std::string_view> lines = split(error.what(), '\n');
  return join(std::vector<std::string>(lines.begin() + 1, lines.end() - 1), "; ");
}

}  // namespace

std::string model_json(const Graph& graph, const OmInfo& info) {
  Json json =
      Json::object({{"producer", info.producer}, {"framework", info.framework}, {"soc_version", info.soc_version}});
  const ShapeLimits& limits = info.limits;
  if (!limits.gears.empty()) {
    const auto gear_json = [](const Gear& gear) {
      return Json::object({{"gear", gear.key}, {"input_shapes", gear.inputs}});
    };
    json = json.with(std::string(atc_flag(limits.kind)).substr(2), Json::list(limits.gears, gear_json));
  }
  if (!limits.ranges.empty()) {
    const auto range_json = [](const ShapeRange& range) {
      return range.lowest.empty() ? Json() : Json::object({{"lowest", range.lowest}, {"highest", range.highest}});
    };
    json = json.with("input_shape_range", Json::list(limits.ranges, range_json));
  }
  json = json.with("graph", graph_json(graph));
  return text_of(json);
}

std::string check_report(const Graph& graph, std::string_view read_error) {
  size_t failed = 0;
  const Json nodes = Json::list(graph.nodes, [&](const Node& node) {
    const std::string objection = objection_to(node);
    Json entry =
        Json::object({{"name", node.name}, {"type", node.op}, {"result", objection.empty() ? "success" : "failed"}});
    if (!objection.empty()) entry = entry.with("cause", objection);
    failed += objection.empty() ? 0 : 1;
    return entry;
  });
  Json json =
      Json::object({{"name", graph.name}, {"result", failed == 0 && read_error.empty() ? "success" : "failed"}});
  if (!read_error.empty()) json = json.with("cause", read_error);
  const size_t total = graph.nodes.size();
  json = json.with("total", total).with("pass", total - failed).with("fail", failed).with("op", nodes);
  return text_of(json);
}

}  // namespace jumar::atc
