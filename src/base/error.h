// The one way to report a failure: throw an Error. The C entry points and the commands catch it at the boundary.
#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

namespace jumar {

enum class ErrorKind : uint8_t {
  invalid,        // an argument, flag, shape or attribute that cannot be right
  unsupported,    // valid, but beyond what Jumar does
  damaged,        // a file whose content is cut, corrupt or of another format
  io,             // a file that cannot be opened, read or written
  out_of_memory,  // an allocation that the system or the memory limit refused
  internal,       // a fault in Jumar
  time_limit,     // a run that took longer than the user allows
};

class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, const std::string& message, std::string node = {})
      : std::runtime_error(message), kind_(kind), node_(std::move(node)) {}
  ErrorKind kind() const { return kind_; }
  const std::string& node() const { return node_; }  // the name of the innermost that failed, if any

 private:
  ErrorKind kind_;
  std::string node_;
};

// Old releases of fmt have only the conversion, and new ones deprecate it.
template <typename Format>
fmt::string_view pattern_of(const Format& format) {
#if FMT_VERSION >= 110000
  return format.get();
#else
  return format;
#endif
}

[[noreturn]] void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args arguments);

template <typename... Arguments>
[[noreturn]] void fail(ErrorKind kind, fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
  throw_error(kind, pattern_of(format), fmt::make_format_args(arguments...));
}

// Fails as ErrorKind::invalid. The arguments are evaluated either way, so keep them cheap on a hot path; a Shape, a
// TensorType and a DataType can be passed as they are.
template <typename... Arguments>
void require(bool condition, fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
  if (!condition) [[unlikely]] {
    throw_error(ErrorKind::invalid, pattern_of(format), fmt::make_format_args(arguments...));
  }
}

// Throws `error` again with "context: " before its message.
[[noreturn]] void rethrow_within(const std::string& context, const Error& error);

// Base for the fmt::formatter of a type that has a to_string().
struct FormatAsString {
  static constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  template <typename Value>
  auto format(const Value& value, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", to_string(value));
  }
};

}  // namespace jumar
