// Streams. No call queues work on one, so synchronising has only to check that the stream can be used.
#pragma once

#include "runtime/handle.h"

namespace jumar::runtime {

Handle create_stream();  // in the current context
// This works after the stream's context has gone, because programs release things in any order.
void destroy_stream(Handle stream);

// Handle::null is the default stream of the current context.
void synchronize_stream(Handle stream);
// All the streams of the current context.
void synchronize_context();

}  // namespace jumar::runtime
