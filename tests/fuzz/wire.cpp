#include "wire.h"

namespace jumar::fuzz {
namespace {

std::optional<uint64_t> take_varint(std::string_view& rest) {
  uint64_t value = 0;
  for (int shift = 0; shift < 64 && !rest.empty(); shift += 7) {
    const auto byte = static_cast<uint8_t>(rest.front());
    rest.remove_prefix(1);
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return value;
  }
  return std::nullopt;
}

}  // namespace

void append_varint(std::string& text, uint64_t value) {
  for (; value >= 0x80; value >>= 7) text += static_cast<char>(value | 0x80);
  text += static_cast<char>(value);
}

std::optional<std::vector<uint64_t>> parse_varints(std::string_view list) {
  std::vector<uint64_t> values;
  while (!list.empty()) {
    const std::optional<uint64_t> value = take_varint(list);
    if (!value) return std::nullopt;
    values.push_back(*value);
  }
  return values;
}

std::optional<std::vector<Field>> parse_fields(std::string_view message) {
  std::vector<Field> fields;
  while (!message.empty()) {
    const std::optional<uint64_t> tag = take_varint(message);
    if (!tag || *tag < 8) return std::nullopt;
    Field& field = fields.emplace_back(Field{*tag >> 3, static_cast<WireType>(*tag & 7)});
    std::optional<uint64_t> number;
    if (field.type == WireType::varint || field.type == WireType::bytes) number = take_varint(message);
    if (field.type == WireType::fixed32) number = 4;
    if (field.type == WireType::fixed64) number = 8;
    if (!number) return std::nullopt;
    if (field.type == WireType::varint) {
      field.integer = *number;
      continue;
    }
    if (*number > message.size()) return std::nullopt;
    field.bytes = message.substr(0, *number);
    message.remove_prefix(*number);
  }
  return fields;
}

std::string to_wire(const std::vector<Field>& fields) {
  std::string message;
  for (const Field& field : fields) {
    append_varint(message, field.number << 3 | static_cast<uint64_t>(field.type));
    if (field.type == WireType::varint) append_varint(message, field.integer);
    if (field.type == WireType::bytes) append_varint(message, field.bytes.size());
    message += field.bytes;
  }
  return message;
}

}  // namespace jumar::fuzz
