#include "compiler/gears.h"

#include <algorithm>

#include "passes/propagate.h"

namespace jumar {
namespace {

struct Pattern {
  std::string name;
  Shape shape;
};

size_t count_variable(const Shape& shape) { return std::ranges::count(shape, kUnknownDim); }

// In the order in which --dynamic_dims lists its sizes.
std::vector<Pattern> list_patterns(const CompileOptions& options, std::span<const Port> inputs) {
  const char* flag = atc_flag(options.gear_kind);
  std::vector<Pattern> patterns;
  for (const auto& [name, range] : options.input_sizes) {
    require(!range.has_bounds() && !name.empty(), "{} cannot be combined with a range: write -1 in --input_shape",
            flag);
    patterns.push_back({name, range.fixed()});
  }
  for (const Port& port : inputs) {
    if (std::ranges::count(patterns, port.name, &Pattern::name) != 0) continue;
    require(port.shape.has_value(), "{} needs the shape of input '{}' in --input_shape", flag, port.name);
    if (count_variable(*port.shape) != 0) patterns.push_back({port.name, *port.shape});
  }
  return patterns;
}

void check_patterns(std::span<const Pattern> patterns, const CompileOptions& options) {
  const char* flag = atc_flag(options.gear_kind);
  const size_t given = options.gears.front().size();
  size_t total = 0;
  for (const auto& [name, shape] : patterns) {
    const size_t variable = count_variable(shape);
    total += variable;
    require(options.gear_kind == GearKind::dims || variable == 0 || variable == given,
            "{} needs -1 for just the {}, but input '{}' is {}. Fix its other sizes with --input_shape, or use "
            "--dynamic_dims",
            flag, given == 1 ? "batch" : "height and the width", name, shape);
  }
  require(total != 0, "{} needs a variable dimension: mark it with -1 in --input_shape", flag);
  require(options.gear_kind != GearKind::dims || total == given,
          "each gear of --dynamic_dims has {} sizes, but the inputs have {} dimensions of -1", given, total);
}

std::vector<Gear> find_gears(std::span<const Port> inputs, const CompileOptions& options) {
  std::vector<Gear> gears;
  for (const auto& [key, shapes] : expand_gears(options, inputs)) {
    Gear& gear = gears.emplace_back(Gear{.key = key});
    for (const Port& port : inputs)
      gear.inputs.push_back(shapes.contains(port.name) ? shapes.at(port.name) : *port.shape);
  }
  return gears;
}

std::vector<ShapeRange> find_ranges(std::span<const Port> inputs, std::span<const InputSizes> sizes) {
  std::vector<ShapeRange> ranges;
  for (size_t place = 0; place < sizes.size(); ++place) {
    const auto& [name, range] = sizes[place];
    if (!range.has_bounds()) continue;
    ranges.resize(inputs.size());
    ranges[name.empty() ? place : std::ranges::find(inputs, name, &Port::name) - inputs.begin()] = range;
  }
  return ranges;
}

void set_gear(Graph& graph, const Gear& gear) {
  for (size_t index = 0; index < graph.inputs.size(); ++index) graph.inputs[index].shape = gear.inputs[index];
}

}  // namespace

std::vector<NamedGear> expand_gears(const CompileOptions& options, std::span<const Port> inputs) {
  const std::vector<Pattern> patterns = list_patterns(options, inputs);
  check_patterns(patterns, options);
  std::vector<NamedGear> gears;
  for (const Shape& sizes : options.gears) {
    NamedGear& gear = gears.emplace_back();
    size_t next = 0;
    for (auto [name, shape] : patterns) {
      // A batch or an image size starts again with each input.
      for (int64_t& dim : shape) dim = dim == kUnknownDim ? sizes[next++ % sizes.size()] : dim;
      gear.key.insert(gear.key.end(), shape.begin(), shape.end());
      gear.shapes.emplace(name, shape);
    }
    if (options.gear_kind != GearKind::dims) gear.key = sizes;
    require(gear.key.size() <= kMaxGearKey, "--dynamic_dims takes inputs with up to {} dimensions in all", kMaxGearKey);
  }
  return gears;
}

ShapeLimits find_limits(std::span<const Port> inputs, const CompileOptions& options) {
  if (options.gears.empty()) return {.ranges = find_ranges(inputs, options.input_sizes)};
  return {.kind = options.gear_kind, .gears = find_gears(inputs, options)};
}

void check_gears(Graph& graph, const ShapeLimits& limits) {
  for (const Gear& gear : limits.gears) {
    Graph trial = graph;
    set_gear(trial, gear);
    try {
      propagate(trial, Folding::compact);
    } catch (const Error& error) {
      rethrow_within(fmt::format("for the gear {} of {}", gear.key, atc_flag(limits.kind)), error);
    }
    for (size_t index = 0; index < graph.outputs.size(); ++index) {
      Port& port = graph.outputs[index];
      const Port& found = trial.outputs[index];
      port.element = found.element;
      port.shape = &gear == limits.gears.data() ? found.shape : common_pattern(port.shape, found.shape);
    }
  }
}

void narrow_to_limits(Graph& graph, const ShapeLimits& limits) {
  std::vector<Shape> declared;
  declared.reserve(graph.inputs.size());
  for (const Port& port : graph.inputs) declared.push_back(port.shape.value_or(Shape()));
  if (!limits.gears.empty()) {
    set_gear(graph, limits.gears[limits.find_gear(declared)]);
    propagate(graph, Folding::compact);
  }
  for (size_t index = 0; index < limits.ranges.size(); ++index) {
    if (graph.inputs[index].static_type()) limits.check_range(index, graph.inputs[index].name, declared[index]);
  }
}

}  // namespace jumar
