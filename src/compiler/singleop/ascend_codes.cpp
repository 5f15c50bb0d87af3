#include "compiler/singleop/ascend_codes.h"

#include <utility>

namespace jumar::singleop {
namespace {

constexpr int kUndefined = -1;

constexpr std::pair<DataType, int> kTypes[] = {
    {DataType::undefined, kUndefined},
    {DataType::float32, 0},
    {DataType::float16, 1},
    {DataType::int8, 2},
    {DataType::int32, 3},
    {DataType::uint8, 4},
    {DataType::int16, 6},
    {DataType::uint16, 7},
    {DataType::uint32, 8},
    {DataType::int64, 9},
    {DataType::uint64, 10},
    {DataType::float64, 11},
    {DataType::boolean, 12},
    {DataType::bfloat16, 27},
};

constexpr std::pair<std::string_view, int> kFormats[] = {
    {"UNDEFINED", kUndefined},
    {"NCHW", 0},
    {"NHWC", 1},
    {"ND", 2},
    {"NC1HWC0", 3},
    {"FRACTAL_Z", 4},
    {"NC1HWC0_C04", 12},
    {"HWCN", 16},
    {"NDHWC", 27},
    {"FRACTAL_NZ", 29},
    {"NCDHW", 30},
    {"DHWCN", 31},
    {"NDC1HWC0", 32},
    {"FRACTAL_Z_3D", 33},
};

}  // namespace

int ascend_code_of(DataType type) {
  for (const auto& [ours, code] : kTypes) {
    if (ours == type) return code;
  }
  return kUndefined;
}

std::optional<DataType> find_ascend_type(int64_t code) {
  for (const auto& [ours, theirs] : kTypes) {
    if (theirs == code) return ours;
  }
  return std::nullopt;
}

DataType ascend_type(int64_t code) {
  if (const std::optional<DataType> type = find_ascend_type(code)) return *type;
  fail(ErrorKind::unsupported, "data type {} is not supported: tensors hold real numbers, integers or booleans", code);
}

std::optional<int> find_format_code(std::string_view name) {
  for (const auto& [ours, code] : kFormats) {
    if (ours == name) return code;
  }
  return std::nullopt;
}

std::string ascend_format(int64_t code) {
  for (const auto& [name, theirs] : kFormats) {
    if (theirs == code) return std::string(name);
  }
  fail(ErrorKind::invalid, "{} is not a value of aclFormat", code);
}

}  // namespace jumar::singleop
