// The bodies of the functions that create, destroy, set and get the media descriptions, which are plain data behind
// handles.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <type_traits>

#include "api/acl/guard.h"

namespace jumar::api {

template <typename Desc>
Desc& described_by(const void* opaque) {
  return runtime::Handles<Desc>::borrow(to_handle(opaque));
}

template <typename Opaque, typename Desc>
Opaque* create_desc(const Desc& desc = {}, const char* function = __builtin_FUNCTION()) {
  return guard_value<Opaque*>(
      nullptr, [&] { return to_pointer<Opaque>(runtime::Handles<Desc>::add(std::make_shared<Desc>(desc))); }, function);
}

template <typename Desc>
aclError destroy_desc(const void* opaque, const char* function = __builtin_FUNCTION()) {
  return guard([&] { runtime::Handles<Desc>::remove(to_handle(opaque)); }, LogLevel::error, function);
}

template <typename Desc, typename Value>
aclError set_field(const void* opaque, Value Desc::* field, std::type_identity_t<Value> value,
                   const char* function = __builtin_FUNCTION()) {
  return guard([&] { described_by<Desc>(opaque).*field = value; }, LogLevel::error, function);
}

// Zero on failure.
template <typename Desc, typename Value>
Value get_field(const void* opaque, Value Desc::* field, const char* function = __builtin_FUNCTION()) {
  return guard_value(Value{}, [&] { return described_by<Desc>(opaque).*field; }, function);
}

// For the functions that take a field by its number, as bytes.
template <typename Value>
std::span<std::byte> bytes_of(Value& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

inline void set_parameter(std::span<std::byte> field, size_t length, const void* value) {
  require(length == field.size(), "length is {}, but the parameter has {} bytes", length, field.size());
  std::copy_n(static_cast<const std::byte*>(not_null(value, "param")), length, field.data());
}

inline void get_parameter(std::span<const std::byte> field, size_t length, size_t* written, void* value) {
  require(length >= field.size(), "length is {}, but the parameter has {} bytes", length, field.size());
  *not_null(written, "paramRetSize") = field.size();
  std::ranges::copy(field, static_cast<std::byte*>(not_null(value, "param")));
}

}  // namespace jumar::api
