#include "api/acl/tensor_desc.h"

#include <algorithm>

#include "api/acl/types.h"
#include "runtime/memory.h"

using namespace jumar;
using namespace jumar::api;
using runtime::TensorDesc;

namespace {

Shape shape_of(int rank, const int64_t* dims) {
  require(rank >= 0 && rank <= static_cast<int>(kMaxRank), "numDims is {}, but must be from 0 to {}", rank, kMaxRank);
  return rank == 0 ? Shape() : Shape(not_null(dims, "dims"), dims + rank);
}

int64_t dim_of(const TensorDesc& desc, size_t index) {
  require(index < desc.shape.size(), "there is no dimension {}: the shape is {}", index, desc.shape);
  return desc.shape[index];
}

}  // namespace

aclTensorDesc* aclCreateTensorDesc(aclDataType type, int rank, const int64_t* dims, aclFormat format) {
  return guard_value<aclTensorDesc*>(nullptr, [&] {
    const auto desc = std::make_shared<TensorDesc>();
    desc->element = from_acl_type(type);
    desc->format = from_acl_format(format);
    desc->set_shape(shape_of(rank, dims));
    return to_pointer<aclTensorDesc>(runtime::Handles<TensorDesc>::add(desc));
  });
}

void aclDestroyTensorDesc(const aclTensorDesc* desc) {
  if (desc != nullptr) guard([&] { runtime::destroy_tensor_desc(to_handle(desc)); });
}

aclDataType aclGetTensorDescType(const aclTensorDesc* desc) {
  return guard_value(ACL_DT_UNDEFINED, [&] { return to_acl_type(tensor_desc(desc).element); });
}

aclFormat aclGetTensorDescFormat(const aclTensorDesc* desc) {
  return guard_value(ACL_FORMAT_UNDEFINED, [&] { return to_acl_format(tensor_desc(desc).format); });
}

size_t aclGetTensorDescSize(const aclTensorDesc* desc) {
  return guard_value<size_t>(0, [&] {
    const TensorDesc& tensor = tensor_desc(desc);
    return tensor.largest_count() * aclDataTypeSize(to_acl_type(tensor.element));
  });
}

size_t aclGetTensorDescElementCount(const aclTensorDesc* desc) {
  return guard_value<size_t>(0, [&] { return tensor_desc(desc).largest_count(); });
}

size_t aclGetTensorDescNumDims(const aclTensorDesc* desc) {
  return guard_value<size_t>(0, [&] {
    const TensorDesc& tensor = tensor_desc(desc);
    return tensor.has_unknown_rank() ? ACL_UNKNOWN_RANK : tensor.shape.size();
  });
}

aclError aclGetTensorDescDimV2(const aclTensorDesc* desc, size_t index, int64_t* size) {
  return guard([&] { *not_null(size, "dimSize") = dim_of(tensor_desc(desc), index); });
}

int64_t aclGetTensorDescDim(const aclTensorDesc* desc, size_t index) {
  return guard_value<int64_t>(-1, [&] { return dim_of(tensor_desc(desc), index); });
}

aclError aclSetTensorShapeRange(aclTensorDesc* desc, size_t count, int64_t ranges[][ACL_TENSOR_SHAPE_RANGE_NUM]) {
  return guard([&] {
    require(count <= kMaxRank, "dimsCount is {}, but a tensor has at most {} dimensions", count, kMaxRank);
    std::vector<runtime::DimRange> bounds(count);
    for (size_t axis = 0; axis < count; ++axis) bounds[axis] = std::to_array(not_null(ranges, "dimsRange")[axis]);
    tensor_desc(desc).set_ranges(std::move(bounds));
  });
}

aclError aclGetTensorDescDimRange(const aclTensorDesc* desc, size_t index, size_t count, int64_t* range) {
  return guard([&] {
    require(count >= ACL_TENSOR_SHAPE_RANGE_NUM, "dimRangeNum is {}, but a range has two values", count);
    std::ranges::copy(tensor_desc(desc).range(index), not_null(range, "dimRange"));
  });
}

void aclSetTensorDescName(aclTensorDesc* desc, const char* name) {
  guard([&] { tensor_desc(desc).name = not_null(name, "name"); });
}

const char* aclGetTensorDescName(aclTensorDesc* desc) {
  return guard_value<const char*>("", [&] { return tensor_desc(desc).name.c_str(); });
}

aclError aclSetTensorOriginFormat(aclTensorDesc* desc, aclFormat format) {
  return guard([&] { tensor_desc(desc).format = from_acl_format(format); });
}

aclError aclSetTensorOriginShape(aclTensorDesc* desc, int rank, const int64_t* dims) {
  return guard([&] { tensor_desc(desc).set_shape(shape_of(rank, dims)); });
}

aclError aclSetTensorFormat(aclTensorDesc* desc, aclFormat format) {
  return guard([&] { tensor_desc(desc).storage_format = from_acl_format(format); });
}

aclError aclSetTensorShape(aclTensorDesc* desc, int rank, const int64_t* dims) {
  return guard([&] { tensor_desc(desc).storage_shape = shape_of(rank, dims); });
}

aclError aclSetTensorConst(aclTensorDesc* desc, void* data, size_t length) {
  return guard(
      [&] { tensor_desc(desc).set_constant(runtime::host_bytes({data, length}, "dataBuffer").data(), length); });
}

aclError aclSetTensorPlaceMent(aclTensorDesc* desc, aclMemType type) {
  return guard([&] {
    require(static_cast<unsigned>(type) <= ACL_MEMTYPE_HOST_COMPILE_INDEPENDENT, "{} is not a value of aclMemType",
            static_cast<int>(type));
    tensor_desc(desc).on_host = type != ACL_MEMTYPE_DEVICE;
  });
}

aclTensorDesc* aclGetTensorDescByIndex(aclTensorDesc* desc, size_t index) {
  return guard_value<aclTensorDesc*>(
      nullptr, [&] { return to_pointer<aclTensorDesc>(runtime::tensor_desc_at(to_handle(desc), index)); });
}

void* aclGetTensorDescAddress(const aclTensorDesc* desc) {
  return guard_value<void*>(nullptr, [&] { return tensor_desc(desc).address; });
}
