#include "om/shape_limits.h"

#include <algorithm>

#include "base/text.h"

namespace jumar {
namespace {

std::string list_numbers(std::span<const int64_t> numbers) {
  std::string text;
  for (const int64_t number : numbers) text += fmt::format("{}{}", text.empty() ? "" : ",", number);
  return text;
}

std::string list_shapes(std::span<const Shape> shapes) {
  std::string text;
  for (const Shape& shape : shapes) text += fmt::format("{}{}", text.empty() ? "" : " ", shape);
  return text;
}

void check_gear(const Gear& gear, GearKind kind, std::span<const Port> ports) {
  const size_t length = gear.key.size();
  require(kind == GearKind::dims ? length <= kMaxGearKey : length == (kind == GearKind::batch ? 1 : 2),
          "a gear of {} has {} numbers", atc_flag(kind), length);
  require(gear.inputs.size() == ports.size(), "a gear has {} shapes for {} inputs", gear.inputs.size(), ports.size());
  for (size_t index = 0; index < ports.size(); ++index) {
    const Port& port = ports[index];
    Tensor::placeholder({DataType::uint8, gear.inputs[index]});  // refuses a negative or absurd shape
    require(port.shape && fits_pattern(gear.inputs[index], *port.shape), "a gear gives input '{}' the shape {}",
            port.name, gear.inputs[index]);
  }
}

void check_bounds(const ShapeRange& range, const Port& port) {
  if (range.lowest.empty() && range.highest.empty()) return;
  const size_t rank = range.lowest.size();
  require(port.shape && port.shape->size() == rank && range.highest.size() == rank,
          "the range of input '{}' has another rank than the input", port.name);
  Shape largest = range.highest;
  std::ranges::replace(largest, kUnknownDim, 1);
  for (const Shape& shape : {range.lowest, largest}) Tensor::placeholder({DataType::uint8, shape});
}

}  // namespace

bool ShapeRange::contains(const Shape& shape) const {
  if (lowest.empty()) return true;
  if (shape.size() != lowest.size()) return false;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] < lowest[axis] || (highest[axis] != kUnknownDim && shape[axis] > highest[axis])) return false;
  }
  return true;
}

Shape ShapeRange::fixed() const {
  Shape shape = highest;
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (lowest[axis] != highest[axis]) shape[axis] = kUnknownDim;
  }
  return shape;
}

bool ShapeRange::has_bounds() const {
  for (size_t axis = 0; axis < lowest.size(); ++axis) {
    if (lowest[axis] != highest[axis] && (lowest[axis] != 0 || highest[axis] != kUnknownDim)) return true;
  }
  return false;
}

ShapeRange exact_range(const Shape& pattern) {
  ShapeRange range{pattern, pattern};
  std::ranges::replace(range.lowest, kUnknownDim, 0);
  return range;
}

std::string to_string(const ShapeRange& range) {
  std::string text;
  for (size_t axis = 0; axis < range.lowest.size(); ++axis) {
    const int64_t lowest = range.lowest[axis];
    const int64_t highest = range.highest[axis];
    if (axis > 0) text += ',';
    if (lowest != highest && (lowest != 0 || highest != kUnknownDim)) text += fmt::format("{}~", lowest);
    text += std::to_string(highest);
  }
  return "[" + text + "]";
}

std::string ShapeLimits::describe_gears() const {
  std::vector<std::string> keys;
  keys.reserve(gears.size());
  for (const Gear& gear : gears) keys.push_back(list_numbers(gear.key));
  const char* noun = kind == GearKind::batch ? "batch sizes" : kind == GearKind::image_size ? "image sizes" : "dims";
  return fmt::format("{} {}", noun, join(keys, "; "));
}

size_t ShapeLimits::find_gear(GearKind wanted, std::span<const int64_t> key) const {
  if (kind != wanted) {
    fail(ErrorKind::invalid, "the model was not converted with atc {}{}", atc_flag(wanted),
         kind == GearKind::none ? "" : fmt::format(", but with {}", atc_flag(kind)));
  }
  const auto found = std::ranges::find_if(gears, [&](const Gear& gear) { return std::ranges::equal(gear.key, key); });
  if (found != gears.end()) return found - gears.begin();
  fail(ErrorKind::invalid, "{} is not a gear of the model, which was converted for the {}", list_numbers(key),
       describe_gears());
}

size_t ShapeLimits::find_gear(std::span<const Shape> inputs) const {
  const auto found = std::ranges::find_if(
      gears, [&](const Gear& gear) { return std::ranges::equal(gear.inputs, inputs, fits_pattern); });
  if (found != gears.end()) return found - gears.begin();
  fail(ErrorKind::invalid, "no gear has the input shapes {}: the model was converted for the {}", list_shapes(inputs),
       describe_gears());
}

void ShapeLimits::check_range(size_t index, std::string_view name, const Shape& shape) const {
  if (ranges.empty() || ranges[index].contains(shape)) return;
  fail(ErrorKind::invalid, "input '{}' is {}, but the model was converted for the range {}", name, shape,
       to_string(ranges[index]));
}

void ShapeLimits::check_structure(std::span<const Port> ports) const {
  require(gears.size() <= kMaxGears && gears.empty() == (kind == GearKind::none), "it has {} gears of kind {}",
          gears.size(), static_cast<int>(kind));
  for (const Gear& gear : gears) check_gear(gear, kind, ports);
  require(ranges.empty() || (gears.empty() && ranges.size() == ports.size()), "it has {} ranges for {} inputs",
          ranges.size(), ports.size());
  for (size_t index = 0; index < ranges.size(); ++index) check_bounds(ranges[index], ports[index]);
}

const char* atc_flag(GearKind kind) {
  if (kind == GearKind::batch) return "--dynamic_batch_size";
  return kind == GearKind::image_size ? "--dynamic_image_size" : "--dynamic_dims";
}

bool fits_pattern(const Shape& shape, const Shape& pattern) {
  return std::ranges::equal(shape, pattern,
                            [](int64_t size, int64_t wanted) { return wanted == kUnknownDim || wanted == size; });
}

std::optional<Shape> common_pattern(std::optional<Shape> a, const std::optional<Shape>& b) {
  if (!a || !b || a->size() != b->size()) return std::nullopt;
  for (size_t axis = 0; axis < a->size(); ++axis) {
    if ((*a)[axis] != (*b)[axis]) (*a)[axis] = kUnknownDim;
  }
  return a;
}

}  // namespace jumar
