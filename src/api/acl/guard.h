// What every C entry point shares: no exception gets out, and a failure becomes a status code, a line in the log and
// the thread's recent error message.
#pragma once

#include <exception>
#include <string_view>

#include "acl/acl.h"
#include "base/log.h"
#include "base/trace.h"
#include "runtime/handle.h"

namespace jumar::api {

// Call it only while an exception is being handled.
aclError report_exception(const char* function, LogLevel level) noexcept;
// Null if there has been no failure on this thread since the last call.
const char* take_recent_error();

template <typename Body>
aclError guard(const Body& body, LogLevel level = LogLevel::error, const char* function = __builtin_FUNCTION()) {
  const trace::Span span(trace::Kind::call, function);
  try {
    body();
    return ACL_SUCCESS;
  } catch (...) {
    // It is no C++ exception if the thread has been cancelled, which is how some programs end a report thread.
    if (!std::current_exception()) throw;
    return report_exception(function, level);
  }
}

// For calls that correct programs expect to fail, such as the look-up of an optional input.
inline constexpr LogLevel kProbe = LogLevel::debug;

// For functions that return a value in place of a status.
template <typename Value, typename Body>
Value guard_value(Value on_failure, const Body& body, const char* function = __builtin_FUNCTION()) {
  Value value = on_failure;
  guard([&] { value = body(); }, LogLevel::error, function);
  return value;
}

template <typename T>
T* not_null(T* pointer, const char* name) {
  if (pointer == nullptr) fail(ErrorKind::invalid, "{} is null", name);
  return pointer;
}

// Fills a C array with as many whole UTF-8 characters as fit, and a terminator.
void copy_text(std::string_view text, char* target, size_t capacity);

// Programs see a handle as an opaque pointer.
inline runtime::Handle to_handle(const void* pointer) {
  return static_cast<runtime::Handle>(reinterpret_cast<uintptr_t>(pointer));
}
template <typename Opaque = void>
Opaque* to_pointer(runtime::Handle handle) {
  return reinterpret_cast<Opaque*>(static_cast<uintptr_t>(handle));
}

}  // namespace jumar::api
