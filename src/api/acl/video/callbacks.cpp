#include "api/acl/video/callbacks.h"

#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "base/log.h"
#include "runtime/interrupt.h"
#include "runtime/report.h"

namespace jumar::api {
namespace {

constexpr size_t kMostWaiting = 8;

// A thread that takes no callback for this long has stopped. The time is counted in naps, so that it does not pass
// while the process is suspended. A callback that is running may take as long as it likes.
constexpr int kPatienceSeconds = 10;
constexpr int kNapsPerSecond = 10;

}  // namespace

struct Callbacks::Queue {
  std::shared_ptr<runtime::Mailbox> mailbox;
  std::mutex mutex;
  std::condition_variable changed;
  std::deque<std::function<void()>> waiting;
  int running = 0;  // more than one if a callback waits for the rest
  bool is_stalled = false;

  bool on_own_thread() const { return mailbox->is_own(); }

  bool run_next() {
    // A callback may throw, or its thread may be cancelled.
    struct Finisher {
      void operator()(Queue* queue) const {
        const std::lock_guard lock(queue->mutex);
        --queue->running;
        queue->changed.notify_all();
      }
    };
    std::unique_lock lock(mutex);
    if (waiting.empty()) return false;
    const std::unique_ptr<Queue, Finisher> finisher(this);
    const std::function<void()> callback = std::move(waiting.front());
    waiting.pop_front();
    ++running;
    is_stalled = false;
    lock.unlock();
    callback();
    return true;
  }

  bool wait_for_at_most(size_t count, std::unique_lock<std::mutex>& lock) {
    for (int naps = 0; waiting.size() + running > count;) {
      const bool slept =
          changed.wait_for(lock, std::chrono::milliseconds(1000 / kNapsPerSecond)) == std::cv_status::timeout;
      naps = slept && running == 0 ? naps + 1 : 0;
      if (naps == kPatienceSeconds * kNapsPerSecond) return false;
      lock.unlock();
      runtime::check_interrupt();
      lock.lock();
    }
    return true;
  }

  std::string complaint() const {
    return fmt::format("{} callbacks have waited {} s for thread {} to call aclrtProcessReport", waiting.size(),
                       kPatienceSeconds, mailbox->thread_id());
  }
};

Callbacks::Callbacks(uint64_t thread) : queue_(std::make_shared<Queue>()) {
  queue_->mailbox = runtime::Mailbox::of(thread);
}

void Callbacks::post(std::function<void()> callback) {
  {
    const std::lock_guard lock(queue_->mutex);
    queue_->waiting.push_back(std::move(callback));
  }
  queue_->mailbox->post([weak = std::weak_ptr(queue_)] {
    if (const auto queue = weak.lock()) queue->run_next();
  });
}

void Callbacks::throttle() {
  std::unique_lock lock(queue_->mutex);
  if (queue_->on_own_thread() || queue_->is_stalled || queue_->wait_for_at_most(kMostWaiting, lock)) return;
  queue_->is_stalled = true;
  log(LogLevel::warning, "{}", queue_->complaint());
}

void Callbacks::wait() {
  if (queue_->on_own_thread()) {
    while (queue_->run_next()) {
    }
    return;
  }
  std::unique_lock lock(queue_->mutex);
  if (!queue_->wait_for_at_most(0, lock)) fail(ErrorKind::invalid, "{}", queue_->complaint());
}

void Callbacks::close() try { wait(); } catch (const Error&) {
  const std::lock_guard lock(queue_->mutex);
  queue_->waiting.clear();
  throw;
}

}  // namespace jumar::api
