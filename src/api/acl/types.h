// AscendCL's names for element types and formats.
#pragma once

#include <string>
#include <string_view>

#include "acl/acl_base.h"
#include "base/data_type.h"

namespace jumar::api {

aclDataType to_acl_type(DataType type);
// From atc's name for it; ACL_FORMAT_ND for any that AscendCL lacks.
aclFormat to_acl_format(std::string_view name);

// Both fail on a value that is not in the enum, and the first also on strings and complex numbers.
DataType from_acl_type(aclDataType type);
std::string from_acl_format(aclFormat format);

}  // namespace jumar::api
