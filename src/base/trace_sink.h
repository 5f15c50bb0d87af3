// Where the events of base/trace.h go. Each thread gathers a batch of its own, so that threads do not hold each other
// up.
#pragma once

#include <span>
#include <string_view>

#include "base/trace.h"

namespace jumar::trace {

struct Batch {
  uint32_t thread;  // the system's id
  std::string_view thread_name;
  std::span<const Event> events;
};

// The sink is called on any thread, and must not add events. The child of a fork has no sink and does not record.
void set_sink(void (*sink)(const Batch&));
// Hands over what every thread has gathered.
void flush();

}  // namespace jumar::trace
