// Reading the JUMAR_* variables. An empty variable counts as unset.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace jumar {

std::optional<std::string> environment(const char* name);
// Both fail, naming the variable and what it may hold, on any other content.
std::optional<int64_t> environment_integer(const char* name, int64_t lowest, int64_t highest);
std::optional<size_t> environment_choice(const char* name, std::span<const std::string_view> choices);

}  // namespace jumar
