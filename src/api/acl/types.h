// AscendCL's names for element types and formats.
#pragma once

#include <string_view>

#include "acl/acl_base.h"
#include "base/data_type.h"

namespace jumar::api {

aclDataType to_acl_type(DataType type);
// From atc's name for it; ACL_FORMAT_ND for any that AscendCL lacks.
aclFormat to_acl_format(std::string_view name);

}  // namespace jumar::api
