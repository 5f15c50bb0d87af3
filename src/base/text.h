// Small string helpers for flags and messages.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace jumar {

std::string_view trim(std::string_view text);
// The trimmed pieces between separators, without the empty ones.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string join(std::span<const std::string> pieces, std::string_view separator);

}  // namespace jumar
