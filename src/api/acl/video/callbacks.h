// A video channel's callbacks, on their way to the program's thread.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace jumar::api {

class Callbacks {
 public:
  explicit Callbacks(uint64_t thread);

  // They run in order, inside the thread's aclrtProcessReport.
  void post(std::function<void()> callback);

  // Holds a sender back while the thread is far behind, so that frames do not pile up in memory.
  void throttle();
  // Waits until all have returned; on the thread itself, it runs them. Fails if the thread has stopped taking them.
  void wait();
  // The same, but on failure those that are left never run.
  void close();

 private:
  struct Queue;
  std::shared_ptr<Queue> queue_;
};

}  // namespace jumar::api
