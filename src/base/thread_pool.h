// The threads that share a kernel's work. They spin between the steps of a run and sleep when nothing runs.
#pragma once

#include <cstdint>
#include <memory>

#include "base/function_ref.h"

namespace jumar {

class ThreadPool {
 public:
  // `threads` counts the calling thread. The others start on first use, and again after a fork.
  explicit ThreadPool(int threads);
  ~ThreadPool();

  // The process's pool, of JUMAR_THREADS threads or one per usable core.
  static ThreadPool& shared();

  int size() const { return size_; }

  // Calls task(index, worker) for each index in [0, count), with worker in [0, size()), and returns when all are done.
  // Each worker starts on its own contiguous share, so that consecutive steps find their data in the same core's
  // cache, and then takes what the others have left. Any thread may call this. Runs that are in progress at once
  // each get a team of the threads, and a caller that finds none free does all the work itself. If tasks throw, others
  // may be skipped, and the caller gets the first exception.
  void parallel_for(int64_t count, FunctionRef<void(int64_t index, int worker)> task);

  // Calls task(begin, end) on pieces of [0, count) that start on multiples of `grain`: the least work worth sharing.
  void parallel_ranges(int64_t count, int64_t grain, FunctionRef<void(int64_t begin, int64_t end)> task);

  // Marks a run. While one lives, idle workers wait longer before they sleep, because the next step is about to come.
  class KeepAwake {
   public:
    explicit KeepAwake(ThreadPool& pool);
    ~KeepAwake();
    KeepAwake(const KeepAwake&) = delete;
    KeepAwake& operator=(const KeepAwake&) = delete;

   private:
    ThreadPool& pool_;
  };

 private:
  struct State;

  int size_;
  std::unique_ptr<State> state_;
};

}  // namespace jumar
