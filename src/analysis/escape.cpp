#include "analysis/escape.h"

#include <fmt/core.h>

#include <cstdint>

namespace jumar::analysis {
namespace {

constexpr std::string_view kReplacement = "\xEF\xBF\xBD";

// The length of the well-formed character at the start of `text`, or 0.
size_t character_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return 1;
  const size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < length) return 0;
  // The second byte's range rules out long forms, surrogates and what lies beyond U+10FFFF.
  const auto second = static_cast<uint8_t>(text[1]);
  if (second < (lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80)) return 0;
  if (second > (lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF)) return 0;
  for (size_t index = 2; index < length; ++index) {
    if ((text[index] & 0xC0) != 0x80) return 0;
  }
  return length;
}

template <typename Visit>
void for_each_character(std::string_view text, const Visit& visit) {
  while (!text.empty()) {
    const size_t length = character_length(text);
    visit(length == 0 ? kReplacement : text.substr(0, length));
    text.remove_prefix(length == 0 ? 1 : length);
  }
}

bool is_control(std::string_view character) {
  const auto lead = static_cast<uint8_t>(character[0]);
  return lead < 0x20 || lead == 0x7F || (lead == 0xC2 && static_cast<uint8_t>(character[1]) < 0xA0);
}

}  // namespace

size_t utf8_length(std::string_view text) {
  size_t end = 0;
  while (const size_t length = end < text.size() ? character_length(text.substr(end)) : 0) end += length;
  return end;
}

std::string json_text(std::string_view text) {
  std::string result = "\"";
  for_each_character(text, [&](std::string_view character) {
    if (is_control(character) || character.find_first_of("<>&") == 0) {
      result += fmt::format("\\u{:04x}", static_cast<uint8_t>(character.back()));
      return;
    }
    if (character == "\"" || character == "\\") result += '\\';
    result += character;
  });
  return result + '"';
}

std::string csv_text(std::string_view text) {
  const std::string line = terminal_text(text);
  std::string result = "\"";
  const size_t first = line.find_first_not_of(' ');
  if (first != std::string::npos && line.find_first_of("=+-@") == first) result += '\'';
  for (const char letter : line) result.append(letter == '"' ? 2 : 1, letter);
  return result + '"';
}

std::string terminal_text(std::string_view text) {
  std::string result;
  for_each_character(text, [&](std::string_view character) { result += is_control(character) ? " " : character; });
  return result;
}

}  // namespace jumar::analysis
