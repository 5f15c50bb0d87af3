#include "runtime/event.h"

#include <algorithm>

#include "runtime/device.h"
#include "runtime/stream.h"
#include "runtime/strict.h"

namespace jumar::runtime {
namespace {

using MarkPointer = std::shared_ptr<const Mark>;

struct Event {
  static constexpr const char* kNoun = "event";

  Obligation obligation{"an event", "aclrtDestroyEvent"};
  std::mutex mutex;
  MarkPointer record;
  MarkPointer reset;
  std::deque<MarkPointer> waits;
};

// Null if the event has none.
MarkPointer record_of(Handle handle) {
  const auto event = Handles<Event>::share(handle);
  const std::lock_guard lock(event->mutex);
  return event->reset && event->reset->time() ? nullptr : event->record;
}

std::chrono::steady_clock::time_point time_of(Handle event, const char* name) {
  const MarkPointer record = record_of(event);
  if (!record) fail(Misuse::event_not_recorded, "the {} event has no record: call aclrtRecordEvent first", name);
  if (const auto time = record->time()) return *time;
  record->poll();
  fail(Misuse::event_not_complete, "the {} event is not complete: call aclrtSynchronizeEvent first", name);
}

}  // namespace

Handle create_event() {
  current_context();
  return Handles<Event>::add();
}

void destroy_event(Handle event) { Handles<Event>::remove(event)->obligation.meet(); }

void record_event(Handle event, Handle stream) {
  const auto state = Handles<Event>::share(event);
  const std::lock_guard lock(state->mutex);
  state->record = queue_of(stream)->push_mark();
  state->reset = nullptr;
}

void reset_event(Handle event, Handle stream) {
  const auto state = Handles<Event>::share(event);
  const std::lock_guard lock(state->mutex);
  MarkPointer reset = queue_of(stream)->push_wait(nullptr);
  if (state->reset && state->reset->time()) state->record = nullptr;
  state->reset = std::move(reset);
}

void make_stream_wait(Handle stream, Handle event) {
  const std::shared_ptr<Queue> queue = queue_of(stream);
  const MarkPointer record = record_of(event);
  if (!record) return;
  const auto state = Handles<Event>::share(event);
  const std::lock_guard lock(state->mutex);
  while (!state->waits.empty() && state->waits.front()->time()) state->waits.pop_front();
  state->waits.push_back(queue->push_wait(record));
}

void synchronize_event(Handle event) {
  if (const MarkPointer record = record_of(event)) record->wait();
}

bool is_event_complete(Handle event) {
  const MarkPointer record = record_of(event);
  return record && record->poll();
}

bool are_event_waits_over(Handle event) {
  const auto state = Handles<Event>::share(event);
  const std::lock_guard lock(state->mutex);
  std::erase_if(state->waits, [](const MarkPointer& wait) { return wait->poll(); });
  return state->waits.empty();
}

float milliseconds_between(Handle start, Handle end) {
  const auto from = time_of(start, "start");
  return std::chrono::duration<float, std::milli>(time_of(end, "end") - from).count();
}

}  // namespace jumar::runtime
