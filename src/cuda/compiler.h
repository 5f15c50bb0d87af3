// Turns a Launch's source into a card's machine code, with NVRTC and a cache on disk. It needs no card.
#pragma once

#include <string>

namespace jumar::cuda {

// Any number of threads and processes may call it at once. A cache that is damaged or cannot be written costs only
// time.
std::string compile_kernel(const std::string& source, int capability);

}  // namespace jumar::cuda
