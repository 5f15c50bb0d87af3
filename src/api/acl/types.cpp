#include "api/acl/types.h"

#include "compiler/singleop/ascend_codes.h"

namespace jumar::api {

aclDataType to_acl_type(DataType type) { return static_cast<aclDataType>(singleop::ascend_code_of(type)); }

aclFormat to_acl_format(std::string_view name) {
  return static_cast<aclFormat>(singleop::find_format_code(name).value_or(ACL_FORMAT_ND));
}

DataType from_acl_type(aclDataType type) { return singleop::ascend_type(type); }

std::string from_acl_format(aclFormat format) { return singleop::ascend_format(format); }

}  // namespace jumar::api

size_t aclDataTypeSize(aclDataType type) {
  if (type == ACL_COMPLEX64) return 2 * sizeof(float);
  if (type == ACL_COMPLEX128) return 2 * sizeof(double);
  const std::optional<jumar::DataType> ours = jumar::singleop::find_ascend_type(type);
  return ours && type != ACL_DT_UNDEFINED ? jumar::size_of(*ours) : 0;
}

float aclFloat16ToFloat(aclFloat16 value) { return jumar::Float16{value}.to_float(); }

aclFloat16 aclFloatToFloat16(float value) { return jumar::Float16::from(value).bits; }
