// The ordered queue behind a stream, and the scheduler that runs all queues.
//
// Tasks run on threads that all queues share, at most JUMAR_THREADS at once, and queues take turns task by task. The
// threads start when first needed and sleep when idle. Marks, waits and callbacks take no thread. One mutex guards all
// of it, which is plenty: it is never held during a task or a callback.
//
// In strict mode an entry is held back until something waits for it, or for an entry after it.
#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <optional>

#include "runtime/task.h"

namespace jumar::runtime {

class Queue;

// A point in a queue, as an event records it.
class Mark {
 public:
  // Whether it has been reached. This counts as a wait for it.
  bool poll() const;
  // Fails if a task failed between the queue's previous mark and this one.
  void wait() const;

  // Nothing until it has been reached.
  std::optional<std::chrono::steady_clock::time_point> time() const;

 private:
  friend class Queue;

  std::shared_ptr<Queue> queue_;
  uint64_t position_ = 0;
  std::optional<std::chrono::steady_clock::time_point> time_;
  std::exception_ptr failure_;
  mutable std::vector<std::shared_ptr<Queue>> waiting_;
};

enum class Access : uint8_t { read, write };

class Queue : public std::enable_shared_from_this<Queue> {
 public:
  static std::shared_ptr<Queue> open(Handle context, int device);
  // The queues that have not been closed, newest first.
  static std::vector<std::shared_ptr<Queue>> all();

  uint32_t id() const { return id_; }
  Handle context() const { return context_; }
  int device() const { return device_; }

  void push(Task task);
  std::shared_ptr<const Mark> push_mark();
  // Holds the queue up until `awaited` is reached, unless that is null. The mark that it gives tells when the queue
  // went on, and is not for other queues to wait for.
  std::shared_ptr<const Mark> push_wait(const std::shared_ptr<const Mark>& awaited);
  // The subscribed thread runs it. A blocking one holds the queue up until it returns.
  void push_callback(std::function<void()> callback, bool blocking);

  void subscribe(uint64_t thread);
  // Drops the blocking callbacks that have not started, since nobody is left to run them.
  void unsubscribe(uint64_t thread);

  // Waits for what has been pushed so far, and runs its tasks on this thread where that saves waking another.
  void wait();
  // Fails as the first task did that has failed since the last call.
  void report_failure();
  // Like wait, but gives up on callbacks that their thread does not come for.
  void drain();
  // Drains the queue, which then takes no more. A failure that nobody has asked for goes to the log.
  void close();

  // These give a task's name, if there is such a task.
  std::optional<std::string> task_held_back() const;
  static std::optional<std::string> task_needing(Buffer memory);
  // One that nothing orders against this thread's access.
  static std::optional<std::string> task_racing(Buffer memory, Access access);

  // Keeps `owner` until the tasks that need `memory` are done.
  static void keep_for_tasks(Buffer memory, const std::shared_ptr<void>& owner);

 private:
  friend class Mark;
  struct Scheduler;
  using Lock = std::unique_lock<std::mutex>;

  struct Entry {
    enum class Kind : uint8_t { task, mark, wait, callback, blocking_callback, dropped };

    Kind kind;
    Task task;  // a callback has only `run`
    TaskId id;
    std::vector<std::shared_ptr<void>> kept;
    std::shared_ptr<Mark> mark;
    std::shared_ptr<const Mark> awaited;
    uint64_t thread = 0;  // the one that runs it, once that is known
    bool begun = false;   // it has been put in the ready list, a mark's waiting list or a mailbox
    bool running = false;
  };

  Queue(Handle context, int device, uint32_t id) : context_(context), device_(device), id_(id) {}

  // All of these need the lock.
  void append(Entry entry);
  std::shared_ptr<const Mark> append_mark(Entry::Kind kind, std::shared_ptr<const Mark> awaited);
  void release(uint64_t position);
  void advance();
  bool pass_front(std::vector<std::shared_ptr<Queue>>& affected);
  void pop();
  void run_front(Lock& lock);
  void drop_blocking_callbacks();
  void wait_for(Lock& lock, uint64_t position, bool patient);

  void run_blocking_callback(uint64_t position);

  const Handle context_;
  const int device_;
  const uint32_t id_;

  // An entry's position is the count of entries pushed up to and with it.
  std::deque<Entry> entries_;
  uint64_t pushed_ = 0;
  uint64_t released_ = 0;
  uint64_t finished_ = 0;
  uint64_t first_awaited_ = UINT64_MAX;  // by the threads that sleep on `progress_`
  std::condition_variable progress_;
  std::exception_ptr failure_;
  std::exception_ptr failure_since_mark_;
  std::optional<uint64_t> subscriber_;
  bool closed_ = false;
};

}  // namespace jumar::runtime
