#include "runtime/queue.h"

#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <thread>
#include <utility>

#include "base/log.h"
#include "base/thread_pool.h"
#include "base/trace.h"
#include "runtime/report.h"
#include "runtime/strict.h"

namespace jumar::runtime {
namespace {

// How long a queue that is being destroyed waits for a report thread, which may have ended.
constexpr std::chrono::seconds kCallbackPatience(2);

bool overlaps(const std::vector<Buffer>& buffers, Buffer memory) {
  const auto start = reinterpret_cast<uintptr_t>(memory.data);
  return memory.size != 0 && std::ranges::any_of(buffers, [&](Buffer buffer) {
           const auto other = reinterpret_cast<uintptr_t>(buffer.data);
           return buffer.size != 0 && (other - start < memory.size || start - other < buffer.size);
         });
}

bool uses(const Task& task, Buffer memory) { return overlaps(task.buffers, memory) || overlaps(task.outputs, memory); }

std::string name_of(const Task& task, const TaskId& id) {
  return fmt::format("{} (task {} on stream {})", task.call, id.task, id.stream);
}

}  // namespace

struct Queue::Scheduler {
  std::mutex mutex;
  std::vector<std::shared_ptr<Queue>> queues;
  uint32_t last_id = 0;

  std::deque<std::shared_ptr<Queue>> ready;  // each has a task at its front
  std::condition_variable work;
  std::condition_variable quiet;
  int threads = 0;
  int idle_threads = 0;
  int running_tasks = 0;
  int waiting_callers = 0;
  int blocking_callbacks = 0;
  bool exiting = false;

  static Scheduler& get() { return immortal<Scheduler>(); }

  // While the process exits, what a task needs may be gone, so only work that is waited for still runs.
  bool can_start() const {
    return !ready.empty() && running_tasks < ThreadPool::shared().size() && (!exiting || waiting_callers > 0);
  }

  // Finds a thread for the next task. That thread does the same for the one after.
  void dispatch() {
    if (!can_start()) return;
    if (idle_threads > 0) return work.notify_one();
    if (threads == ThreadPool::shared().size()) return;
    try {
      add_thread();
    } catch (const std::system_error& error) {
      log(LogLevel::debug, "streams go on with {} threads: {}", threads, error.what());
    }
  }

  void add_thread() {
    [[maybe_unused]] static const bool hooked = [] {
      std::atexit([] { get().stop_for_exit(); });
      pthread_atfork([] { get().mutex.lock(); }, [] { get().mutex.unlock(); }, [] { get().restart_in_child(); });
      return true;
    }();
    std::thread([this] { serve(); }).detach();
    ++threads;
    ++idle_threads;
  }

  [[noreturn]] void serve() {
    pthread_setname_np(pthread_self(), "jumar-stream");
    for (Lock lock(mutex);; ++idle_threads) {
      work.wait(lock, [&] { return can_start(); });
      --idle_threads;
      run_next(lock);
    }
  }

  void run_next(Lock& lock) {
    const std::shared_ptr<Queue> queue = std::move(ready.front());
    ready.pop_front();
    ++running_tasks;
    dispatch();
    queue->run_front(lock);
    --running_tasks;
    if (exiting) quiet.notify_all();
  }

  void stop_for_exit() {
    Lock lock(mutex);
    exiting = true;
    quiet.wait(lock, [&] { return running_tasks <= (running_task() != nullptr ? 1 : 0); });
  }

  // The child has none of the threads, not even those that the condition variable counts as its sleepers.
  void restart_in_child() {
    std::construct_at(&work);
    threads = idle_threads = running_tasks = waiting_callers = 0;
    mutex.unlock();
  }
};

bool Mark::poll() const {
  auto& scheduler = Queue::Scheduler::get();
  const std::lock_guard lock(scheduler.mutex);
  queue_->release(position_);
  scheduler.dispatch();
  return time_.has_value();
}

void Mark::wait() const {
  Queue::Lock lock(Queue::Scheduler::get().mutex);
  queue_->wait_for(lock, position_, true);
  if (failure_) std::rethrow_exception(failure_);
}

std::optional<std::chrono::steady_clock::time_point> Mark::time() const {
  const std::lock_guard lock(Queue::Scheduler::get().mutex);
  return time_;
}

std::shared_ptr<Queue> Queue::open(Handle context, int device) {
  auto& scheduler = Scheduler::get();
  const std::lock_guard lock(scheduler.mutex);
  return scheduler.queues.emplace_back(new Queue(context, device, ++scheduler.last_id));
}

std::vector<std::shared_ptr<Queue>> Queue::all() {
  auto& scheduler = Scheduler::get();
  const std::lock_guard lock(scheduler.mutex);
  return {scheduler.queues.rbegin(), scheduler.queues.rend()};
}

void Queue::push(Task task) {
  ThreadPool::shared();  // a bad JUMAR_THREADS fails here
  const TaskId id = new_task_id(device_, id_);
  trace::note(trace::Kind::launch, task.call, id.task);
  auto& scheduler = Scheduler::get();
  const std::lock_guard lock(scheduler.mutex);
  if (scheduler.threads == 0) scheduler.add_thread();
  append({.kind = Entry::Kind::task, .task = std::move(task), .id = id});
  scheduler.dispatch();
}

std::shared_ptr<const Mark> Queue::push_mark() {
  const std::lock_guard lock(Scheduler::get().mutex);
  return append_mark(Entry::Kind::mark, nullptr);
}

std::shared_ptr<const Mark> Queue::push_wait(const std::shared_ptr<const Mark>& awaited) {
  const std::lock_guard lock(Scheduler::get().mutex);
  return append_mark(Entry::Kind::wait, awaited);
}

void Queue::push_callback(std::function<void()> callback, bool blocking) {
  auto& scheduler = Scheduler::get();
  const std::lock_guard lock(scheduler.mutex);
  if (!subscriber_) {
    fail(Misuse::not_subscribed, "no thread takes this stream's callbacks: call aclrtSubscribeReport first");
  }
  append({.kind = blocking ? Entry::Kind::blocking_callback : Entry::Kind::callback,
          .task = {.run = std::move(callback)},
          .thread = *subscriber_});
  release(pushed_);  // the report thread waits for it
  scheduler.dispatch();
}

void Queue::subscribe(uint64_t thread) {
  const std::lock_guard lock(Scheduler::get().mutex);
  if (subscriber_) {
    fail(Misuse::already_subscribed, "thread {} takes this stream's callbacks already: call aclrtUnSubscribeReport",
         *subscriber_);
  }
  subscriber_ = thread;
}

void Queue::unsubscribe(uint64_t thread) {
  auto& scheduler = Scheduler::get();
  const std::lock_guard lock(scheduler.mutex);
  if (subscriber_ != thread) fail(Misuse::not_subscribed, "thread {} is not subscribed to this stream", thread);
  subscriber_.reset();
  drop_blocking_callbacks();
  scheduler.dispatch();
  if (std::ranges::none_of(scheduler.queues, [&](const auto& queue) { return queue->subscriber_ == thread; })) {
    interrupt_reports(thread);
  }
}

void Queue::wait() {
  Lock lock(Scheduler::get().mutex);
  wait_for(lock, pushed_, true);
}

void Queue::report_failure() {
  const std::lock_guard lock(Scheduler::get().mutex);
  failure_since_mark_ = nullptr;
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Queue::drain() {
  Lock lock(Scheduler::get().mutex);
  while (finished_ < pushed_) wait_for(lock, pushed_, false);
}

void Queue::close() {
  auto& scheduler = Scheduler::get();
  Lock lock(scheduler.mutex);
  while (finished_ < pushed_) wait_for(lock, pushed_, false);
  closed_ = true;
  std::erase(scheduler.queues, shared_from_this());
  lock.unlock();
  try {
    report_failure();
  } catch (const std::exception& error) {
    log(LogLevel::error, "a stream was destroyed before it was synchronised, and {}", error.what());
  }
}

std::optional<std::string> Queue::task_held_back() const {
  const std::lock_guard lock(Scheduler::get().mutex);
  for (size_t index = released_ - finished_; index < entries_.size(); ++index) {
    if (entries_[index].kind == Entry::Kind::task) return name_of(entries_[index].task, entries_[index].id);
  }
  return std::nullopt;
}

std::optional<std::string> Queue::task_needing(Buffer memory) {
  auto& scheduler = Scheduler::get();
  const std::lock_guard lock(scheduler.mutex);
  for (const auto& queue : scheduler.queues) {
    for (const Entry& entry : queue->entries_) {
      if (uses(entry.task, memory)) return name_of(entry.task, entry.id);
    }
  }
  return std::nullopt;
}

std::optional<std::string> Queue::task_racing(Buffer memory, Access access) {
  auto& scheduler = Scheduler::get();
  const std::lock_guard lock(scheduler.mutex);
  for (const auto& queue : scheduler.queues) {
    for (const Entry& entry : queue->entries_) {
      // Through a blocking callback the program decides when later tasks start, also on queues that wait for this one.
      if (entry.kind == Entry::Kind::blocking_callback) break;
      if (entry.kind == Entry::Kind::wait && scheduler.blocking_callbacks > 0) break;
      if (access == Access::write ? uses(entry.task, memory) : overlaps(entry.task.outputs, memory)) {
        return name_of(entry.task, entry.id);
      }
    }
  }
  return std::nullopt;
}

void Queue::keep_for_tasks(Buffer memory, const std::shared_ptr<void>& owner) {
  auto& scheduler = Scheduler::get();
  const std::lock_guard lock(scheduler.mutex);
  for (const auto& queue : scheduler.queues) {
    const auto last = std::find_if(queue->entries_.rbegin(), queue->entries_.rend(),
                                   [&](const Entry& entry) { return uses(entry.task, memory); });
    if (last != queue->entries_.rend()) last->kept.push_back(owner);
  }
}

void Queue::append(Entry entry) {
  if (closed_) fail(Misuse::stale_handle, "the stream has been destroyed");
  const bool held_back = strict_mode();
  if (entries_.emplace_back(std::move(entry)).kind == Entry::Kind::blocking_callback) {
    ++Scheduler::get().blocking_callbacks;
  }
  ++pushed_;
  if (!held_back) release(pushed_);
}

std::shared_ptr<const Mark> Queue::append_mark(Entry::Kind kind, std::shared_ptr<const Mark> awaited) {
  const auto mark = std::make_shared<Mark>();
  mark->queue_ = shared_from_this();
  mark->position_ = pushed_ + 1;
  append({.kind = kind, .mark = mark, .awaited = std::move(awaited)});
  return mark;
}

void Queue::release(uint64_t position) {
  released_ = std::max(released_, position);
  advance();
}

// Takes this queue, and those that it sets free or waits for, as far as they go without a thread.
void Queue::advance() {
  std::vector<std::shared_ptr<Queue>> affected;
  for (std::shared_ptr<Queue> queue = shared_from_this();; affected.pop_back()) {
    while (queue->finished_ < queue->released_ && queue->pass_front(affected)) queue->pop();
    if (affected.empty()) return;
    queue = std::move(affected.back());
  }
}

// Starts the front entry if that has not been done, and tells whether it is over.
bool Queue::pass_front(std::vector<std::shared_ptr<Queue>>& affected) {
  Entry& entry = entries_.front();
  const bool is_new = !std::exchange(entry.begun, true);
  switch (entry.kind) {
    case Entry::Kind::task:
      if (is_new) Scheduler::get().ready.push_back(shared_from_this());
      return false;
    case Entry::Kind::wait:
      if (entry.awaited && !entry.awaited->time_) {
        const Mark& awaited = *entry.awaited;
        if (is_new) {
          awaited.waiting_.push_back(shared_from_this());
          awaited.queue_->released_ = std::max(awaited.queue_->released_, awaited.position_);
          affected.push_back(awaited.queue_);
        }
        return false;
      }
      entry.mark->time_ = std::chrono::steady_clock::now();
      return true;
    case Entry::Kind::mark:
      entry.mark->time_ = std::chrono::steady_clock::now();
      entry.mark->failure_ = std::exchange(failure_since_mark_, nullptr);
      for (auto& queue : std::exchange(entry.mark->waiting_, {})) affected.push_back(std::move(queue));
      return true;
    case Entry::Kind::callback:
      post_report(entry.thread, std::move(entry.task.run));
      return true;
    case Entry::Kind::blocking_callback:
      if (is_new) {
        post_report(entry.thread, [self = shared_from_this(), at = finished_ + 1] { self->run_blocking_callback(at); });
        progress_.notify_all();  // one of the waiters may be that very thread
      }
      return false;
    case Entry::Kind::dropped:
      break;
  }
  return true;
}

void Queue::pop() {
  if (entries_.front().kind == Entry::Kind::blocking_callback) --Scheduler::get().blocking_callbacks;
  entries_.pop_front();
  if (++finished_ < first_awaited_) return;
  first_awaited_ = UINT64_MAX;
  progress_.notify_all();
}

void Queue::run_front(Lock& lock) {
  Entry& entry = entries_.front();  // a deque's elements stay where they are while others are added
  entry.thread = this_thread_id();
  entry.running = true;
  lock.unlock();
  const std::exception_ptr failure = run_task(entry.task, entry.id, context_);
  entry.task.run = nullptr;  // what it holds may call the runtime when it goes
  lock.lock();
  if (!failure_) failure_ = failure;
  if (!failure_since_mark_) failure_since_mark_ = failure;
  pop();
  advance();
}

void Queue::run_blocking_callback(uint64_t position) {
  auto& scheduler = Scheduler::get();
  Lock lock(scheduler.mutex);
  if (finished_ >= position) return;  // it has been dropped
  Entry& entry = entries_.front();
  entry.running = true;
  lock.unlock();
  // The queue goes on even if the callback throws or its thread is cancelled.
  const auto finish = [&](Queue* self) {
    lock.lock();
    self->pop();
    self->advance();
    scheduler.dispatch();
  };
  const std::unique_ptr<Queue, decltype(finish)> finisher(this, finish);
  entry.task.run();
}

void Queue::drop_blocking_callbacks() {
  int dropped = 0;
  for (Entry& entry : entries_) {
    if (entry.kind != Entry::Kind::blocking_callback || entry.running) continue;
    entry.kind = Entry::Kind::dropped;
    ++dropped;
  }
  if (dropped == 0) return;
  Scheduler::get().blocking_callbacks -= dropped;
  log(LogLevel::warning, "{} callback(s) on stream {} will never run: synchronise it before its report thread stops",
      dropped, id_);
  advance();
}

void Queue::wait_for(Lock& lock, uint64_t position, bool patient) {
  auto& scheduler = Scheduler::get();
  const auto leave = [](Scheduler* left) {
    --left->waiting_callers;
    left->dispatch();
  };
  ++scheduler.waiting_callers;
  const std::unique_ptr<Scheduler, decltype(leave)> visit(&scheduler, leave);

  release(position);
  while (finished_ < position) {
    require(running_task() == nullptr, "the exception callback must not wait for a stream: it holds one of the cores");
    if (scheduler.can_start() && scheduler.ready.front().get() == this) {
      scheduler.run_next(lock);
      continue;
    }
    const Entry& front = entries_.front();
    const bool awaits_report = front.kind == Entry::Kind::blocking_callback && !front.running;
    if (front.thread == this_thread_id()) {
      require(!front.running, "a callback must not wait for its own stream, which is waiting for the callback");
      require(!patient, "the stream is waiting for a callback that this thread must run: call aclrtProcessReport");
      drop_blocking_callbacks();
      continue;
    }
    scheduler.dispatch();
    first_awaited_ = std::min(first_awaited_, position);
    if (patient || !awaits_report) {
      progress_.wait(lock);
    } else if (const uint64_t before = finished_;
               progress_.wait_for(lock, kCallbackPatience) == std::cv_status::timeout && finished_ == before &&
               !front.running) {
      drop_blocking_callbacks();
    }
  }
}

}  // namespace jumar::runtime
