// Memory between two pages that fault on any access, so that a kernel which strays by one byte crashes its test.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstring>

#include "base/arithmetic.h"
#include "base/error.h"

namespace jumar {

// Which guard page the memory touches. Unless its size is a multiple of the page's, it cannot touch both.
enum class Flush : uint8_t { start, end };

class GuardedMemory {
 public:
  // What it holds at first: NaN in every floating-point type.
  static constexpr std::byte kPoison{0xff};

  GuardedMemory(size_t bytes, Flush flush) {
    const int64_t page = sysconf(_SC_PAGESIZE);
    const size_t usable = round_up(static_cast<int64_t>(bytes), page);
    mapped_bytes_ = usable + 2 * page;
    mapping_ = mmap(nullptr, mapped_bytes_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(mapping_ != MAP_FAILED, "cannot map {} bytes", mapped_bytes_);
    std::byte* first = static_cast<std::byte*>(mapping_) + page;
    require(usable == 0 || mprotect(first, usable, PROT_READ | PROT_WRITE) == 0, "cannot unlock {} bytes", usable);
    std::memset(first, static_cast<int>(kPoison), usable);
    data_ = flush == Flush::start ? first : first + usable - bytes;
  }
  ~GuardedMemory() { munmap(mapping_, mapped_bytes_); }
  GuardedMemory(const GuardedMemory&) = delete;
  GuardedMemory& operator=(const GuardedMemory&) = delete;

  std::byte* data() const { return data_; }

 private:
  void* mapping_;
  size_t mapped_bytes_;
  std::byte* data_;
};

}  // namespace jumar
