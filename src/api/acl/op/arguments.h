// Checks and converts the arrays that calls for single operators take.
#pragma once

#include "api/acl/guard.h"
#include "runtime/singleop/op_call.h"

namespace jumar::api {

// `attr` may be null.
runtime::OpCall op_call(const char* type, int input_count, const aclTensorDesc* const* inputs, int output_count,
                        const aclTensorDesc* const* outputs, const aclopAttr* attr);

// A null entry is an empty buffer, which serves a constant or an operand that is left out.
std::vector<runtime::Buffer> buffers_of(int count, const aclDataBuffer* const* buffers, const char* name);

inline runtime::OpBuffers op_buffers(int input_count, const aclDataBuffer* const* inputs, int output_count,
                                     const aclDataBuffer* const* outputs) {
  return {buffers_of(input_count, inputs, "inputs"), buffers_of(output_count, outputs, "outputs")};
}

void give_handle(const runtime::OpCall& call, aclopHandle** handle);

}  // namespace jumar::api
