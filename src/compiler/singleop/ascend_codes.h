// The numbers by which Ascend knows element types and formats: the values of aclDataType and aclFormat, which also
// appear in operators' attributes and in the names of single-operator files.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "base/data_type.h"

namespace jumar::singleop {

int ascend_code_of(DataType type);
std::optional<DataType> find_ascend_type(int64_t code);
DataType ascend_type(int64_t code);  // fails for strings, complex numbers and unknown codes

// Formats go by their names in capitals: "NCHW", "FRACTAL_NZ", "UNDEFINED".
std::optional<int> find_format_code(std::string_view name);
std::string ascend_format(int64_t code);  // fails for an unknown code

}  // namespace jumar::singleop
