#include "api/acl/types.h"

#include <utility>

namespace jumar::api {
namespace {

constexpr std::pair<DataType, aclDataType> kTypes[] = {
    {DataType::float32, ACL_FLOAT},  {DataType::float16, ACL_FLOAT16}, {DataType::bfloat16, ACL_BF16},
    {DataType::float64, ACL_DOUBLE}, {DataType::int8, ACL_INT8},       {DataType::int16, ACL_INT16},
    {DataType::int32, ACL_INT32},    {DataType::int64, ACL_INT64},     {DataType::uint8, ACL_UINT8},
    {DataType::uint16, ACL_UINT16},  {DataType::uint32, ACL_UINT32},   {DataType::uint64, ACL_UINT64},
    {DataType::boolean, ACL_BOOL},
};

constexpr std::pair<std::string_view, aclFormat> kFormats[] = {
    {"NCHW", ACL_FORMAT_NCHW}, {"NHWC", ACL_FORMAT_NHWC}, {"NCDHW", ACL_FORMAT_NCDHW}, {"NDHWC", ACL_FORMAT_NDHWC}};

}  // namespace

aclDataType to_acl_type(DataType type) {
  for (const auto& [ours, theirs] : kTypes) {
    if (ours == type) return theirs;
  }
  return ACL_DT_UNDEFINED;
}

aclFormat to_acl_format(std::string_view name) {
  for (const auto& [ours, theirs] : kFormats) {
    if (ours == name) return theirs;
  }
  return ACL_FORMAT_ND;
}

}  // namespace jumar::api

size_t aclDataTypeSize(aclDataType type) {
  for (const auto& [ours, theirs] : jumar::api::kTypes) {
    if (theirs == type) return jumar::size_of(ours);
  }
  if (type == ACL_COMPLEX64) return 2 * sizeof(float);
  return type == ACL_COMPLEX128 ? 2 * sizeof(double) : 0;
}

float aclFloat16ToFloat(aclFloat16 value) { return jumar::Float16{value}.to_float(); }

aclFloat16 aclFloatToFloat16(float value) { return jumar::Float16::from(value).bits; }
