#include "base/counted_heap.h"

#include <algorithm>

#include "base/memory.h"

// The linker's names for operator new(size_t) and operator delete(void*, size_t).
extern "C" {
void* real_new(size_t bytes) asm("__real__Znwm");
void real_delete(void* block, size_t bytes) noexcept asm("__real__ZdlPvm");
void* wrapped_new(size_t bytes) asm("__wrap__Znwm");
void wrapped_delete(void* block, size_t bytes) noexcept asm("__wrap__ZdlPvm");
}

namespace jumar {
namespace {

// What malloc adds to a block, on average.
constexpr size_t kOverhead = 16;
// A thread claims this much more than it needs, so that few allocations touch the shared count.
constexpr size_t kSpare = size_t{64} << 10;

struct ThreadHeap {
  int depth = 0;
  size_t used = 0;
  size_t claimed = 0;
};
constinit thread_local ThreadHeap thread_heap;

void add(ThreadHeap& heap, size_t bytes) {
  if (bytes > SIZE_MAX / 2) throw HeapRefusal(bytes);
  const size_t used = heap.used + bytes + kOverhead;
  if (used > heap.claimed) {
    if (!claim_room(used + kSpare - heap.claimed)) throw HeapRefusal(bytes);
    heap.claimed = used + kSpare;
  }
  heap.used = used;
}

// The block may be older than the count.
void subtract(ThreadHeap& heap, size_t bytes) {
  heap.used -= std::min(heap.used, bytes + kOverhead);
  if (heap.claimed - heap.used <= 2 * kSpare) return;
  release_room(heap.claimed - heap.used - kSpare);
  heap.claimed = heap.used + kSpare;
}

}  // namespace

void HeapRefusal::fail() const { refuse_beyond_limit(bytes_); }

CountedHeap::CountedHeap() {
  memory_limit();  // its first call allocates
  ++thread_heap.depth;
}

CountedHeap::~CountedHeap() {
  ThreadHeap& heap = thread_heap;
  if (--heap.depth != 0 || heap.claimed == 0) return;
  release_room(heap.claimed);
  heap = {};
}

size_t CountedHeap::bytes() { return thread_heap.used; }

void* counted_new(size_t bytes) {
  if (ThreadHeap& heap = thread_heap; heap.depth != 0) add(heap, bytes);
  return real_new(bytes);
}

void counted_delete(void* block, size_t bytes) {
  if (ThreadHeap& heap = thread_heap; heap.depth != 0) subtract(heap, bytes);
  real_delete(block, bytes);
}

}  // namespace jumar

void* wrapped_new(size_t bytes) { return jumar::counted_new(bytes); }
void wrapped_delete(void* block, size_t bytes) noexcept { jumar::counted_delete(block, bytes); }
