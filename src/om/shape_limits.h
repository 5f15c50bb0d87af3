// The input shapes that a model with variable dimensions was converted for: a list of gears, or ranges.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace jumar {

// As many as AscendCL's structures hold.
inline constexpr size_t kMaxGears = 128;
inline constexpr size_t kMaxGearKey = 128;

// The numbers are stored in .om files.
enum class GearKind : uint8_t { none = 0, batch = 1, image_size = 2, dims = 3 };

// One set of input shapes.
struct Gear {
  Shape key;                  // by which a program chooses it: a batch, a height and a width, or the inputs' dimensions
  std::vector<Shape> inputs;  // one for each input
};

// Of one input. An input without axes here has no limits.
struct ShapeRange {
  Shape lowest;
  Shape highest;  // kUnknownDim where there is no bound

  bool contains(const Shape& shape) const;
  Shape fixed() const;      // the shape, with kUnknownDim wherever it can vary
  bool has_bounds() const;  // on a dimension that can vary
};

ShapeRange exact_range(const Shape& pattern);    // any size where it has kUnknownDim
std::string to_string(const ShapeRange& range);  // "[1~8,3,-1]"

struct ShapeLimits {
  GearKind kind = GearKind::none;
  std::vector<Gear> gears;
  std::vector<ShapeRange> ranges;  // none, or one for each input

  std::string describe_gears() const;  // "batch sizes 1; 2; 4"

  // The index of the gear with this key, or of the first that fits these patterns. Both fail, listing the gears.
  size_t find_gear(GearKind wanted, std::span<const int64_t> key) const;
  size_t find_gear(std::span<const Shape> inputs) const;

  // Fails if the input at `index` has a range that lacks `shape`.
  void check_range(size_t index, std::string_view name, const Shape& shape) const;
  // For limits from a file: fails unless they fit the inputs.
  void check_structure(std::span<const Port> ports) const;
};

const char* atc_flag(GearKind kind);  // "--dynamic_batch_size"

// Whether `shape` has the rank of `pattern`, and its sizes wherever they are not kUnknownDim.
bool fits_pattern(const Shape& shape, const Shape& pattern);
// The narrowest pattern that both fit. Nothing stands for an unknown rank.
std::optional<Shape> common_pattern(std::optional<Shape> a, const std::optional<Shape>& b);

}  // namespace jumar
