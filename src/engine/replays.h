// The recordings of one stream. A step costs the host more than it costs a GPU, so steps that come again with the same
// addresses are launched as one.
#pragma once

#include <cstdint>
#include <list>
#include <map>
#include <span>
#include <vector>

#include "device/stream.h"

namespace jumar {

class Replays {
 public:
  // Begins a run. `plan` is a number that no other plan has had, and `bases` are all the addresses that it varies in.
  void start(uint64_t plan, std::span<const uintptr_t> bases);
  // Has the stream do the steps in [begin, end) of that run, which `launch` gives to it.
  void run(Stream& stream, size_t begin, size_t end, FunctionRef<void()> launch);

 private:
  struct Entry {
    uint64_t plan;
    std::vector<uintptr_t> bases;
    std::map<std::pair<size_t, size_t>, std::unique_ptr<Stream::Recording>> recordings;
  };

  std::list<Entry> entries_;  // the latest first
};

}  // namespace jumar
