// Checked reading of the arguments that many operators have: lists of integers, axes and inputs of one type.
#pragma once

#include <optional>

#include "ops/operator.h"

namespace jumar {

inline constexpr TypeSet kIndexTypes{DataType::int32, DataType::int64};

// Fails unless the input is omitted or has one of these element types.
void require_type(const Call& call, size_t input, TypeSet types);
// Fails unless the input is omitted or holds exactly one element, of one of these types.
void require_single(const Call& call, size_t input, TypeSet types);
// Fails unless all inputs are there and have the first one's element type.
void require_one_type(const Call& call);

// The values of an input that is a list of integers.
Shape list_input(const Call& call, size_t input);
// A list that older opsets give as an attribute and newer ones as an input. Nothing if the node has neither.
std::optional<Shape> optional_list(const Call& call, std::string_view attribute, size_t input);
Shape required_list(const Call& call, std::string_view attribute, size_t input);

// The attribute "axis", made non-negative, for the first input.
int64_t axis_of(const Call& call, int64_t fallback);
// Made non-negative, in the given order. Fails if one is out of range or repeated.
Shape distinct_axes(Shape axes, int64_t rank);
Shape all_axes(int64_t rank);  // 0, 1, ...

// Maps an index in [-size, size) to [0, size), and fails on any other.
int64_t normalize_index(int64_t index, int64_t size);

}  // namespace jumar
