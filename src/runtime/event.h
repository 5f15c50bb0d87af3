// Events. An event stands for its latest record: a point in a stream.
#pragma once

#include "runtime/handle.h"

namespace jumar::runtime {

Handle create_event();
void destroy_event(Handle event);

void record_event(Handle event, Handle stream);
// The record goes when the stream gets here, unless there is a newer one by then.
void reset_event(Handle event, Handle stream);

// Both do nothing for an event without a record.
void make_stream_wait(Handle stream, Handle event);
void synchronize_event(Handle event);

bool is_event_complete(Handle event);     // false without a record
bool are_event_waits_over(Handle event);  // those of make_stream_wait
float milliseconds_between(Handle start, Handle end);

}  // namespace jumar::runtime
