// The queue of a device that works while the host goes on. One thread uses a stream at a time. Its calls take effect in
// their order, and only finish() waits for them.
#pragma once

#include <cstddef>
#include <memory>

#include "base/function_ref.h"

namespace jumar {

class Stream {
 public:
  // Launches with their addresses. It belongs to the stream that made it, and must outlive its replays.
  struct Recording {
    virtual ~Recording() = default;
  };

  virtual ~Stream() = default;

  // Whether kernels can use a caller's buffer where it is.
  virtual bool is_device_memory(const void* address) const = 0;
  // Waits for the work that the caller has queued on the device, which may still be using such a buffer.
  virtual void follow_caller() = 0;
  // Either side may be the host's memory, which must then stay as it is until finish().
  virtual void copy(const void* source, void* target, size_t bytes) = 0;
  // Keeps what `launch` gives to this stream, and runs none of it.
  virtual std::unique_ptr<Recording> record(FunctionRef<void()> launch) = 0;
  virtual void replay(const Recording& recording) = 0;
  // Fails if a kernel has.
  virtual void finish() = 0;
  // After an error: waits for what has started, and drops the rest.
  virtual void abandon() noexcept = 0;
};

}  // namespace jumar
