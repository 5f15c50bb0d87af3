// Protobuf's wire format without a schema. A fuzzer's input is such a message, so one mutator serves every target.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace jumar::fuzz {

enum class WireType : uint8_t { varint = 0, fixed64 = 1, bytes = 2, fixed32 = 5 };

struct Field {
  uint64_t number = 0;
  WireType type = WireType::varint;
  uint64_t integer = 0;  // of a varint
  std::string bytes;     // of the others
};

// The two fields of an input.
inline constexpr uint64_t kPlain = 1;    // text or raw bytes
inline constexpr uint64_t kMessage = 2;  // a model, as protobuf

std::optional<std::vector<Field>> parse_fields(std::string_view message);
std::string to_wire(const std::vector<Field>& fields);

// A packed list of integers.
std::optional<std::vector<uint64_t>> parse_varints(std::string_view list);
void append_varint(std::string& text, uint64_t value);

}  // namespace jumar::fuzz
