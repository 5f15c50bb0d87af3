#include "ops/registry.h"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <unordered_map>

#include "base/text.h"

namespace jumar {
namespace {

constexpr const char* kUnknownOperator = "this operator is not supported";
constexpr const char* kPluginAdvice =
    " A custom operator needs its plug-in: give the library to atc or jumar with --plugin, and to a program in the "
    "variable JUMAR_PLUGINS.";

struct Registry {
  std::shared_mutex mutex;    // a custom operator may come while other threads plan
  std::deque<Operator> rows;  // also those that were replaced, which a plan may still point at
  std::unordered_map<std::string_view, const Operator*> by_name;
};

Registry& registry() {
  // Never destroyed, so that a model can still run while the program exits.
  static auto* const instance = new Registry;
  return *instance;
}

std::string check_count(std::string_view what, size_t count, Arity arity) {
  const auto given = static_cast<int64_t>(count);
  if (given < arity.least) return fmt::format("needs at least {} {}, but has {}", arity.least, what, count);
  if (given > arity.most) return fmt::format("takes at most {} {}, but has {}", arity.most, what, count);
  return {};
}

std::string check_attribute(const Attribute& attribute, std::string_view known) {
  for (const std::string_view entry : split(known, ' ')) {
    const size_t equals = entry.find('=');
    if (entry.substr(0, equals) != attribute.name) continue;
    const auto* text = std::get_if<std::string>(&attribute.content);
    if (equals == std::string_view::npos || text == nullptr) return {};
    const std::vector<std::string_view> choices = split(entry.substr(equals + 1), '|');
    if (std::ranges::find(choices, *text) != choices.end()) return {};
    return fmt::format("attribute '{}' is '{}', but must be {}", attribute.name, *text, entry.substr(equals + 1));
  }
  return fmt::format("attribute '{}' is not supported", attribute.name);
}

// Why the node cannot be run, or an empty string.
std::string objection_to(const Node& node) {
  const Operator* row = find_operator(node.op);
  if (row == nullptr) return kUnknownOperator;
  std::string objection = check_count("inputs", node.inputs.size(), row->inputs);
  if (objection.empty()) objection = check_count("outputs", node.outputs.size(), row->outputs);
  for (int index = 0; objection.empty() && index < row->inputs.least; ++index) {
    if (node.inputs[index] == kNoValue) objection = fmt::format("input {} is missing", index);
  }
  for (const Attribute& attribute : node.attributes) {
    if (objection.empty()) objection = check_attribute(attribute, row->attributes);
  }
  return objection;
}

// Node names by operator and objection, so that a hundred nodes with one fault make one line.
using Objections = std::map<std::string, std::vector<std::string>>;

void collect_objections(const Graph& graph, Objections& objections) {
  for (const Node& node : graph.nodes) {
    if (const std::string objection = objection_to(node); !objection.empty()) {
      objections[node.op + ": " + objection].push_back(fmt::format("'{}'", node.name));
    }
    for (const Attribute& attribute : node.attributes) {
      const auto* body = std::get_if<std::shared_ptr<const Graph>>(&attribute.content);
      if (body != nullptr) collect_objections(**body, objections);
    }
  }
}

}  // namespace

Registration::Registration(const Operator& row) {
  const std::scoped_lock lock(registry().mutex);
  registry().by_name[row.name] = &registry().rows.emplace_back(row);
}

const Operator* find_operator(std::string_view name) {
  const std::shared_lock lock(registry().mutex);
  const auto found = registry().by_name.find(name);
  return found == registry().by_name.end() ? nullptr : found->second;
}

const Operator& operator_of(const Node& node) {
  const Operator* row = find_operator(node.op);
  if (row == nullptr) fail(ErrorKind::unsupported, "{}: this operator is not supported", node.describe());
  return *row;
}

std::vector<const Operator*> all_operators() {
  std::vector<const Operator*> all;
  const std::shared_lock lock(registry().mutex);
  for (const auto& [name, row] : registry().by_name) all.push_back(row);
  std::ranges::sort(all, {}, &Operator::name);
  return all;
}

void check_operators(const Graph& graph) {
  constexpr size_t kNamesShown = 8;
  Objections objections;
  collect_objections(graph, objections);
  if (objections.empty()) return;
  std::string lines;
  bool may_be_custom = false;
  for (auto& [objection, names] : objections) {
    may_be_custom = may_be_custom || objection.ends_with(kUnknownOperator);
    const size_t count = names.size();
    if (count > kNamesShown) {
      names.resize(kNamesShown);
      names.push_back(fmt::format("and {} more", count - kNamesShown));
    }
    lines += fmt::format("\n  {} ({} {})", objection, count == 1 ? "node" : "nodes", join(names, ", "));
  }
  fail(ErrorKind::unsupported,
       "the model has nodes that Jumar cannot run:{}\nExport the model without them, or end it before them with atc's "
       "--out_nodes.{}",
       lines, may_be_custom ? kPluginAdvice : "");
}

}  // namespace jumar
