#include "base/environment.h"

#include <charconv>
#include <cstdlib>

#include "base/error.h"

namespace jumar {

std::optional<std::string> environment(const char* name) {
  const char* text = std::getenv(name);
  if (text == nullptr || *text == '\0') return std::nullopt;
  return text;
}

std::optional<int64_t> environment_integer(const char* name, int64_t lowest, int64_t highest) {
  const std::optional<std::string> text = environment(name);
  if (!text) return std::nullopt;
  int64_t value = 0;
  const char* end = text->data() + text->size();
  const auto [stop, error] = std::from_chars(text->data(), end, value);
  require(error == std::errc() && stop == end && lowest <= value && value <= highest,
          "{} is '{}', but must be a whole number from {} to {}", name, *text, lowest, highest);
  return value;
}

std::optional<size_t> environment_choice(const char* name, std::span<const std::string_view> choices) {
  const std::optional<std::string> text = environment(name);
  if (!text) return std::nullopt;
  std::string listed;
  for (size_t index = 0; index < choices.size(); ++index) {
    if (choices[index] == *text) return index;
    listed.append(index == 0 ? "" : ", ").append(choices[index]);
  }
  fail(ErrorKind::invalid, "{} is '{}', but must be one of: {}", name, *text, listed);
}

}  // namespace jumar
