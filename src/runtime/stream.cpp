#include "runtime/stream.h"

#include "runtime/device.h"
#include "runtime/misuse.h"

namespace jumar::runtime {
namespace {

struct Stream {
  static constexpr const char* kNoun = "stream";

  Handle context;
};

}  // namespace

Handle create_stream() { return Handles<Stream>::add(std::make_shared<Stream>(Stream{current_context()->handle})); }

void destroy_stream(Handle stream) { Handles<Stream>::remove(stream); }

void synchronize_stream(Handle stream) {
  if (stream == Handle::null) {
    current_context();
  } else if (!Handles<Context>::contains(Handles<Stream>::share(stream)->context)) {
    fail(Misuse::stream_context, "the context in which this stream was created has been destroyed");
  }
}

void synchronize_context() { current_context(); }

}  // namespace jumar::runtime
