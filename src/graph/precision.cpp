#include "graph/precision.h"

#include <algorithm>

#include "graph/graph.h"

namespace jumar {
namespace {

constexpr std::string_view kPrecisionNames[] = {"float32", "float16", "bfloat16"};

}  // namespace

std::string to_string(Precision precision) { return std::string(kPrecisionNames[static_cast<size_t>(precision)]); }

Precision precision_named(std::string_view name) {
  const auto* const found = std::ranges::find(kPrecisionNames, name);
  require(found != std::end(kPrecisionNames), "the precision is '{}', but must be float32, float16 or bfloat16", name);
  return static_cast<Precision>(found - kPrecisionNames);
}

Precision Permission::of(const Node& node) const {
  const auto is_here = [&](const std::string& name) {
    return name == node.name || std::ranges::count(node.merged, name) != 0;
  };
  return std::ranges::any_of(kept_nodes, is_here) ? Precision::float32 : precision;
}

}  // namespace jumar
