#include "base/error.h"

namespace jumar {

void throw_error(ErrorKind kind, fmt::string_view format, fmt::format_args arguments) {
  throw Error(kind, fmt::vformat(format, arguments));
}

void rethrow_within(const std::string& context, const Error& error) {
  throw Error(error.kind(), context + ": " + error.what(), error.node());
}

}  // namespace jumar
