#include "base/data_type.h"

#include <cstring>
#include <iterator>
#include <limits>

namespace jumar {
namespace {

struct TypeFacts {
  std::string_view name;
  size_t size;  // 0 for the types that Jumar refuses
};

// Indexed by ONNX's type code.
constexpr TypeFacts kTypes[] = {
    {"undefined", 0},      {"float32", 4},  {"uint8", 1},        {"int8", 1},           {"uint16", 2},
    {"int16", 2},          {"int32", 4},    {"int64", 8},        {"string", 0},         {"bool", 1},
    {"float16", 2},        {"float64", 8},  {"uint32", 4},       {"uint64", 8},         {"complex64", 0},
    {"complex128", 0},     {"bfloat16", 2}, {"float8e4m3fn", 0}, {"float8e4m3fnuz", 0}, {"float8e5m2", 0},
    {"float8e5m2fnuz", 0}, {"uint4", 0},    {"int4", 0},         {"float4e2m1", 0},     {"float8e8m0", 0},
    {"uint2", 0},          {"int2", 0},
};

// A C++ bool may hold only 0 or 1, and a user's buffer may hold anything.
struct Boolean {
  uint8_t byte;
};

template <typename Visitor>
void visit(DataType type, const Visitor& visitor) {
  switch (type) {
    case DataType::float32:
      return visitor(float{});
    case DataType::float64:
      return visitor(double{});
    case DataType::float16:
      return visitor(Float16{});
    case DataType::bfloat16:
      return visitor(BFloat16{});
    case DataType::int8:
      return visitor(int8_t{});
    case DataType::int16:
      return visitor(int16_t{});
    case DataType::int32:
      return visitor(int32_t{});
    case DataType::int64:
      return visitor(int64_t{});
    case DataType::uint8:
      return visitor(uint8_t{});
    case DataType::uint16:
      return visitor(uint16_t{});
    case DataType::uint32:
      return visitor(uint32_t{});
    case DataType::uint64:
      return visitor(uint64_t{});
    case DataType::boolean:
      return visitor(Boolean{});
    case DataType::undefined:
      break;
  }
  fail(ErrorKind::invalid, "a tensor has no element type");
}

template <typename T>
constexpr bool kIsHalf = std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

// C++ leaves a conversion undefined when the value does not fit, so those cases are decided here.
template <typename To>
To truncate(double value) {
  if (value >= 0x1p63) {
    if (std::is_signed_v<To> || value >= 0x1p64) return std::numeric_limits<To>::max();
    return static_cast<To>(static_cast<uint64_t>(value));
  }
  if (value >= -0x1p63) return static_cast<To>(static_cast<int64_t>(value));
  return value < 0 ? std::numeric_limits<To>::min() : 0;
}

template <typename To, typename From>
To convert(From value) {
  if constexpr (kIsHalf<From>) {
    return convert<To>(value.to_float());
  } else if constexpr (std::is_same_v<From, Boolean>) {
    return convert<To>(value.byte != 0 ? 1 : 0);
  } else if constexpr (kIsHalf<To>) {
    return To::from(static_cast<float>(value));
  } else if constexpr (std::is_same_v<To, Boolean>) {
    return {static_cast<uint8_t>(value != 0)};
  } else if constexpr (std::is_integral_v<To> && std::is_floating_point_v<From>) {
    return truncate<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

}  // namespace

size_t size_of(DataType type) { return kTypes[static_cast<size_t>(type)].size; }

std::string to_string(DataType type) { return std::string(kTypes[static_cast<size_t>(type)].name); }

std::string to_string(TypeSet types) {
  std::string text;
  for (size_t code = 0; code < std::size(kTypes); ++code) {
    if (!types.contains(static_cast<DataType>(code))) continue;
    text.append(text.empty() ? "" : ", ").append(kTypes[code].name);
  }
  return text;
}

std::optional<DataType> data_type_named(std::string_view name) {
  for (size_t code = 0; code < std::size(kTypes); ++code) {
    if (kTypes[code].size != 0 && kTypes[code].name == name) return static_cast<DataType>(code);
  }
  return std::nullopt;
}

DataType data_type_from_onnx(int64_t code) {
  if (code < 0 || code >= std::ssize(kTypes)) fail(ErrorKind::unsupported, "element type {} is unknown", code);
  if (kTypes[code].size == 0) fail(ErrorKind::unsupported, "element type {} is not supported", kTypes[code].name);
  return static_cast<DataType>(code);
}

void convert_elements(DataType from, const void* source, DataType to, void* target, int64_t count) {
  if (count == 0) return;
  if (from == to) {
    std::memmove(target, source, count * size_of(from));
    return;
  }
  visit(from, [&]<typename From>(From) {
    visit(to, [&]<typename To>(To) {
      const auto* in = static_cast<const From*>(source);
      auto* out = static_cast<To*>(target);
      for (int64_t i = 0; i < count; ++i) out[i] = convert<To>(in[i]);
    });
  });
}

}  // namespace jumar
