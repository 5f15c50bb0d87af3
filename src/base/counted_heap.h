// Brings the standard containers under the memory limit: graphs, parsed files and the temporaries of reference kernels.
//
// The linker sends Jumar's own calls of `new` and `delete` through here (--wrap), and on to whatever the program uses.
// The program's own calls, and those inside other shared libraries, are left alone.
#pragma once

#include <cstddef>
#include <new>

namespace jumar {

// What `new` throws at the limit, since callers expect nothing but std::bad_alloc of it.
class HeapRefusal : public std::bad_alloc {
 public:
  explicit HeapRefusal(size_t bytes) : bytes_(bytes) {}
  // As an Error that names the limit.
  [[noreturn]] void fail() const;

 private:
  size_t bytes_;
};

// While one lives, what this thread adds to the heap counts as in use. The count ends with the outermost one, so a
// block that another thread or library frees cannot leave it wrong for good. Use within_limits().
class CountedHeap {
 public:
  CountedHeap();
  ~CountedHeap();
  CountedHeap(const CountedHeap&) = delete;
  CountedHeap& operator=(const CountedHeap&) = delete;

  static size_t bytes();  // of this thread's count
};

// For a library that takes its allocator as a pair of functions, as protobuf's arenas do.
void* counted_new(size_t bytes);
void counted_delete(void* block, size_t bytes);

}  // namespace jumar
