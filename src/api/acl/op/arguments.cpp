#include "api/acl/op/arguments.h"

#include "api/acl/tensor_desc.h"

namespace jumar::api {
namespace {

void check_array(int count, const void* array, const char* name) {
  require(count >= 0, "the length of {} is {}", name, count);
  require(count == 0 || array != nullptr, "{} is null", name);
}

std::vector<runtime::TensorDesc*> descs_of(int count, const aclTensorDesc* const* descs, const char* name) {
  check_array(count, descs, name);
  std::vector<runtime::TensorDesc*> list(count);
  for (int index = 0; index < count; ++index) {
    require(descs[index] != nullptr, "{}[{}] is null. To leave an operand out, describe it as ACL_DT_UNDEFINED", name,
            index);
    list[index] = &tensor_desc(descs[index]);
  }
  return list;
}

}  // namespace

runtime::OpCall op_call(const char* type, int input_count, const aclTensorDesc* const* inputs, int output_count,
                        const aclTensorDesc* const* outputs, const aclopAttr* attr) {
  return {not_null(type, "opType"), descs_of(input_count, inputs, "inputDesc"),
          descs_of(output_count, outputs, "outputDesc"),
          attr != nullptr ? runtime::Handles<runtime::OpAttributes>::borrow(to_handle(attr)).values : Attributes()};
}

std::vector<runtime::Buffer> buffers_of(int count, const aclDataBuffer* const* buffers, const char* name) {
  check_array(count, buffers, name);
  std::vector<runtime::Buffer> list(count);
  for (int index = 0; index < count; ++index) {
    if (buffers[index] != nullptr) list[index] = runtime::Handles<runtime::Buffer>::borrow(to_handle(buffers[index]));
  }
  return list;
}

void give_handle(const runtime::OpCall& call, aclopHandle** handle) {
  not_null(handle, "handle");
  *handle = to_pointer<aclopHandle>(runtime::create_op_handle(call));
}

}  // namespace jumar::api
