// How coarsely a model's float32 sums of products may be computed. It is a permission: a kernel may use any arithmetic
// that is at least that accurate. Sums stay wide, and nothing overflows where float32 would not.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace jumar {

// The most accurate first.
enum class Precision : uint8_t { float32, float16, bfloat16 };
std::string to_string(Precision precision);
Precision precision_named(std::string_view name);

struct Node;

struct Permission {
  Precision precision = Precision::float32;
  std::vector<std::string> kept_nodes;  // these stay float32, and so does whatever they are fused with

  Precision of(const Node& node) const;
};

}  // namespace jumar
