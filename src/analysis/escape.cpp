#include "analysis/escape.h"

#include "base/terminal.h"

namespace jumar::analysis {

std::string script_text(const Json& value) {
  std::string result;
  for (const char letter : value.line()) {
    const bool is_markup = letter == '<' || letter == '>' || letter == '&';
    result += is_markup ? fmt::format("\\u{:04x}", static_cast<int>(letter)) : std::string(1, letter);
  }
  return result;
}

std::string csv_text(std::string_view text) {
  const std::string line = printable(text);
  std::string result = "\"";
  const size_t first = line.find_first_not_of(' ');
  if (first != std::string::npos && line.find_first_of("=+-@") == first) result += '\'';
  for (const char letter : line) result.append(letter == '"' ? 2 : 1, letter);
  return result + '"';
}

}  // namespace jumar::analysis
