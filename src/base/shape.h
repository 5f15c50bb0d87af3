// Shapes and the index arithmetic that operators share. Tensors are dense and row-major.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"

namespace jumar {

// Also used for any short list of integers: strides, axes, permutations, coordinates.
using Shape = std::vector<int64_t>;

// Only a graph's ports may have unknown dimensions. A tensor's shape is always concrete.
inline constexpr int64_t kUnknownDim = -1;
inline constexpr size_t kMaxRank = 16;
// Far above any real tensor, and low enough that a count times a small factor cannot overflow.
inline constexpr int64_t kMaxElements = int64_t{1} << 40;

// Fails on a negative dimension or, leaving zeros aside, a product above kMaxElements.
int64_t element_count(std::span<const int64_t> shape);
// The product of the dimensions in [begin, end).
int64_t element_count(const Shape& shape, int64_t begin, int64_t end);

Shape strides_of(const Shape& shape);  // in elements

// Maps an axis in [-rank, rank) to [0, rank), and fails on any other.
int64_t normalize_axis(int64_t axis, int64_t rank);

// NumPy's broadcasting; fails when the shapes do not fit.
Shape broadcast(const Shape& a, const Shape& b);
// The strides that walk `shape` as if it had been broadcast to `target`: 0 along the repeated axes.
Shape broadcast_strides(const Shape& shape, const Shape& target);

// result[i] = values[order[i]], as Transpose does.
Shape permute(const Shape& values, const Shape& order);
Shape invert_permutation(const Shape& order);

// Steps `index` to the next position in row-major order; false once it has wrapped around to all zeros.
bool next_index(Shape& index, const Shape& shape);
int64_t offset_of(const Shape& index, const Shape& strides);

std::string to_string(const Shape& shape);  // "[1,3,224,224]"

}  // namespace jumar

template <>
struct fmt::formatter<jumar::Shape> : jumar::FormatAsString {
  auto format(const jumar::Shape& shape, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", jumar::to_string(shape));
  }
};
