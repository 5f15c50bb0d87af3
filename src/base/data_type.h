// Element types, sets of them, and conversion between them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "base/half.h"

namespace jumar {

// The values are ONNX's, and .om files store them.
enum class DataType : uint8_t {
  undefined = 0,
  float32 = 1,
  uint8 = 2,
  int8 = 3,
  uint16 = 4,
  int16 = 5,
  int32 = 6,
  int64 = 7,
  boolean = 9,  // one byte; anything but 0 is true
  float16 = 10,
  float64 = 11,
  uint32 = 12,
  uint64 = 13,
  bfloat16 = 16,
};

class TypeSet {
 public:
  constexpr TypeSet(std::initializer_list<DataType> types) {
    for (const DataType type : types) bits_ |= 1U << static_cast<unsigned>(type);
  }
  constexpr bool contains(DataType type) const { return ((bits_ >> static_cast<unsigned>(type)) & 1U) != 0; }
  constexpr TypeSet operator|(TypeSet other) const {
    other.bits_ |= bits_;
    return other;
  }
  constexpr bool operator==(const TypeSet&) const = default;

 private:
  uint32_t bits_ = 0;
};

inline constexpr TypeSet kFloats{DataType::float16, DataType::bfloat16, DataType::float32, DataType::float64};
inline constexpr TypeSet kSigned{DataType::int8, DataType::int16, DataType::int32, DataType::int64};
inline constexpr TypeSet kUnsigned{DataType::uint8, DataType::uint16, DataType::uint32, DataType::uint64};
inline constexpr TypeSet kBoolean{DataType::boolean};
inline constexpr TypeSet kIntegers = kSigned | kUnsigned;
inline constexpr TypeSet kNumbers = kFloats | kIntegers;
inline constexpr TypeSet kAnyType = kNumbers | kBoolean;

size_t size_of(DataType type);
std::string to_string(DataType type);  // NumPy's names: "float32", "bool"
std::string to_string(TypeSet types);
std::optional<DataType> data_type_named(std::string_view name);
// Fails as unsupported, with the type's name, for ONNX's other types (strings, 8-bit floats and so on).
DataType data_type_from_onnx(int64_t code);

template <typename T>
consteval DataType data_type_of() {
  if (std::is_same_v<T, float>) return DataType::float32;
  if (std::is_same_v<T, double>) return DataType::float64;
  if (std::is_same_v<T, Float16>) return DataType::float16;
  if (std::is_same_v<T, BFloat16>) return DataType::bfloat16;
  if (std::is_same_v<T, int8_t>) return DataType::int8;
  if (std::is_same_v<T, int16_t>) return DataType::int16;
  if (std::is_same_v<T, int32_t>) return DataType::int32;
  if (std::is_same_v<T, int64_t>) return DataType::int64;
  if (std::is_same_v<T, uint8_t>) return DataType::uint8;
  if (std::is_same_v<T, uint16_t>) return DataType::uint16;
  if (std::is_same_v<T, uint32_t>) return DataType::uint32;
  if (std::is_same_v<T, uint64_t>) return DataType::uint64;
  return DataType::undefined;
}

// Converts as ONNX's Cast does. Floats become integers by truncation (NaN gives 0), and integers wrap around.
void convert_elements(DataType from, const void* source, DataType to, void* target, int64_t count);

}  // namespace jumar

template <>
struct fmt::formatter<jumar::DataType> : jumar::FormatAsString {};
