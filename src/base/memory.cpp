#include "base/memory.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>

#include "base/error.h"

namespace jumar {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;

[[noreturn]] void refuse(size_t bytes) { fail(ErrorKind::out_of_memory, "out of memory: {} bytes are needed", bytes); }

std::shared_ptr<std::byte> allocate_huge(size_t bytes) {
  if (bytes > SIZE_MAX / 2) refuse(bytes);
  // Mapped a huge page longer, so that the block can start on one. Pages that are never touched cost nothing.
  const size_t mapped = bytes + kHugePage;
  void* base = mmap(nullptr, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (base == MAP_FAILED) refuse(bytes);
  std::byte* start = static_cast<std::byte*>(base) + (-reinterpret_cast<uintptr_t>(base) % kHugePage);
  madvise(start, bytes, MADV_HUGEPAGE);
  return {start, [base, mapped](std::byte*) { munmap(base, mapped); }};
}

}  // namespace

std::shared_ptr<std::byte> allocate(size_t bytes, size_t alignment) {
  if (bytes >= kHugePage) return allocate_huge(bytes);
  void* block = nullptr;
  if (posix_memalign(&block, alignment, bytes == 0 ? 1 : bytes) != 0) refuse(bytes);
  return {static_cast<std::byte*>(block), std::free};
}

}  // namespace jumar
