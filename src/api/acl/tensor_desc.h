// An aclTensorDesc is a handle to a runtime::TensorDesc.
#pragma once

#include <vector>

#include "api/acl/guard.h"
#include "runtime/tensor_desc.h"

namespace jumar::api {

// Fails on a description that is null or has been destroyed.
inline runtime::TensorDesc& tensor_desc(const aclTensorDesc* desc) {
  return runtime::Handles<runtime::TensorDesc>::borrow(to_handle(not_null(desc, "the tensor description")));
}

// A new description, or the first of a list for aclGetTensorDescByIndex; null for an empty list. Either is released by
// aclDestroyTensorDesc or runtime::destroy_tensor_desc.
inline aclTensorDesc* add_tensor_descs(std::vector<runtime::TensorDesc> list) {
  return to_pointer<aclTensorDesc>(runtime::add_tensor_descs(std::move(list)));
}

}  // namespace jumar::api
