// Data buffers, and the datasets that list them.
#include "runtime/dataset.h"

#include "api/acl/guard.h"
#include "api/acl/tensor_desc.h"
#include "runtime/memory.h"

using namespace jumar;
using namespace jumar::api;
using Buffers = runtime::Handles<runtime::Buffer>;
using Datasets = runtime::Handles<runtime::Dataset>;

aclDataBuffer* aclCreateDataBuffer(void* data, size_t size) {
  return guard_value<aclDataBuffer*>(nullptr, [&] {
    return to_pointer<aclDataBuffer>(Buffers::add(std::make_shared<runtime::Buffer>(runtime::Buffer{data, size})));
  });
}

aclError aclDestroyDataBuffer(const aclDataBuffer* buffer) {
  return guard([&] { Buffers::remove(to_handle(buffer)); });
}

aclError aclUpdateDataBuffer(aclDataBuffer* buffer, void* data, size_t size) {
  return guard([&] { Buffers::borrow(to_handle(buffer)) = {data, size}; });
}

void* aclGetDataBufferAddr(const aclDataBuffer* buffer) {
  return guard_value<void*>(nullptr, [&] { return Buffers::borrow(to_handle(buffer)).data; });
}

size_t aclGetDataBufferSizeV2(const aclDataBuffer* buffer) {
  return guard_value<size_t>(0, [&] { return Buffers::borrow(to_handle(buffer)).size; });
}

uint32_t aclGetDataBufferSize(const aclDataBuffer* buffer) {
  return guard_value<uint32_t>(0, [&] {
    const size_t size = Buffers::borrow(to_handle(buffer)).size;
    require(size <= UINT32_MAX, "the size, {}, needs more than 32 bits: use aclGetDataBufferSizeV2", size);
    return static_cast<uint32_t>(size);
  });
}

aclmdlDataset* aclmdlCreateDataset() {
  return guard_value<aclmdlDataset*>(nullptr, [] { return to_pointer<aclmdlDataset>(Datasets::add()); });
}

aclError aclmdlDestroyDataset(const aclmdlDataset* dataset) {
  return guard([&] { Datasets::remove(to_handle(dataset)); });
}

aclError aclmdlAddDatasetBuffer(aclmdlDataset* dataset, aclDataBuffer* buffer) {
  return guard([&] {
    Buffers::borrow(to_handle(buffer));  // a bad buffer is reported here, not by a later run
    Datasets::borrow(to_handle(dataset)).buffers.push_back(to_handle(buffer));
  });
}

size_t aclmdlGetDatasetNumBuffers(const aclmdlDataset* dataset) {
  return guard_value<size_t>(0, [&] { return Datasets::borrow(to_handle(dataset)).buffers.size(); });
}

aclDataBuffer* aclmdlGetDatasetBuffer(const aclmdlDataset* dataset, size_t index) {
  return guard_value<aclDataBuffer*>(nullptr, [&] {
    const runtime::Dataset& list = Datasets::borrow(to_handle(dataset));
    list.check_index(index);
    return to_pointer<aclDataBuffer>(list.buffers[index]);
  });
}

aclError aclmdlSetDatasetTensorDesc(aclmdlDataset* dataset, aclTensorDesc* desc, size_t index) {
  return guard([&] { Datasets::borrow(to_handle(dataset)).describe(index, tensor_desc(desc)); });
}

aclTensorDesc* aclmdlGetDatasetTensorDesc(const aclmdlDataset* dataset, size_t index) {
  return guard_value<aclTensorDesc*>(
      nullptr, [&] { return to_pointer<aclTensorDesc>(Datasets::borrow(to_handle(dataset)).description_of(index)); });
}
