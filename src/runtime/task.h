// A piece of work for a stream, and what happens when it fails.
#pragma once

#include <exception>
#include <functional>
#include <vector>

#include "runtime/handle.h"
#include "runtime/memory.h"

namespace jumar::runtime {

// The buffers are the caller's addresses. They keep memory from being freed under the task, and let strict mode see a
// missing synchronisation.
struct Task {
  const char* call;             // the C function that queued it
  std::vector<Buffer> buffers;  // those that it uses
  std::function<void()> run;    // what this throws surfaces at synchronisation
  std::vector<Buffer> outputs;  // those that it writes, which need not be in `buffers` too
};

// What the exception callback learns.
struct TaskId {
  uint32_t device;
  uint32_t stream;
  uint32_t task;    // unique in the process
  uint32_t thread;  // the system's id for the thread that made the call
};

TaskId new_task_id(int device, uint32_t stream);
// Inside Task::run and its exception callback, that task's. Elsewhere null.
const TaskId* running_task();

// Runs the task with `context` as the thread's current one. A failure is announced and returned.
std::exception_ptr run_task(const Task& task, const TaskId& id, Handle context);

// An empty function removes the callback.
void set_exception_callback(std::function<void(const TaskId&)> callback);
// Calls it, on this thread. For work that fails outside a stream.
void announce_failure(const TaskId& id);

}  // namespace jumar::runtime
