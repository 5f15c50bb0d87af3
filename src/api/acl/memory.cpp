// Allocating, copying and filling memory.
#include "runtime/memory.h"

#include "api/acl/guard.h"

using namespace jumar;
using namespace jumar::api;
using runtime::MemoryKind;

aclError aclrtMalloc(void** address, size_t size, aclrtMemMallocPolicy /*policy*/) {
  return guard([&] {
    not_null(address, "devPtr");
    *address = runtime::allocate_memory(MemoryKind::device, size);
  });
}

aclError aclrtFree(void* address) {
  return guard([&] { runtime::free_memory(MemoryKind::device, address); });
}

aclError aclrtMallocHost(void** address, size_t size) {
  return guard([&] {
    not_null(address, "hostPtr");
    *address = runtime::allocate_memory(MemoryKind::host, size);
  });
}

aclError aclrtFreeHost(void* address) {
  return guard([&] { runtime::free_memory(MemoryKind::host, address); });
}

aclError aclrtMemcpy(void* target, size_t capacity, const void* source, size_t count, aclrtMemcpyKind /*kind*/) {
  return guard([&] { runtime::copy_memory({target, capacity}, source, count); });
}

aclError aclrtMemset(void* target, size_t capacity, int32_t value, size_t count) {
  return guard([&] { runtime::fill_memory({target, capacity}, static_cast<uint8_t>(value), count); });
}
