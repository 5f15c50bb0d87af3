// Callbacks, which run on a program's own threads inside aclrtProcessReport. A thread's id is its pthread_t.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>

namespace jumar::runtime {

uint64_t this_thread_id();

// Callbacks for one thread run in the order of posting. The thread need not be subscribed to a stream.
void post_report(uint64_t thread, std::function<void()> callback);

// Waits for a callback for this thread, and runs all that are there by then. False if the time ran out or the wait was
// interrupted. The thread may be cancelled while it waits.
bool process_reports(std::optional<std::chrono::milliseconds> timeout);
// Ends the thread's wait, if it is waiting.
void interrupt_reports(uint64_t thread);

}  // namespace jumar::runtime
