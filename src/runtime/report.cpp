#include "runtime/report.h"

#include <pthread.h>

#include <condition_variable>
#include <deque>
#include <map>
#include <mutex>

#include "base/trace.h"
#include "runtime/immortal.h"

namespace jumar::runtime {
namespace {

struct Mailbox {
  std::deque<std::function<void()>> callbacks;
  std::condition_variable changed;
  bool interrupted = false;
};

// There are as few as a process has had different pthread_t values, which the C library reuses.
struct Mailboxes {
  std::mutex mutex;
  std::map<uint64_t, Mailbox> by_thread;
};

}  // namespace

uint64_t this_thread_id() { return pthread_self(); }

void post_report(uint64_t thread, std::function<void()> callback) {
  auto& mailboxes = immortal<Mailboxes>();
  const std::lock_guard lock(mailboxes.mutex);
  Mailbox& mailbox = mailboxes.by_thread[thread];
  mailbox.callbacks.push_back(std::move(callback));
  mailbox.changed.notify_one();
}

bool process_reports(std::optional<std::chrono::milliseconds> timeout) {
  auto& mailboxes = immortal<Mailboxes>();
  std::unique_lock lock(mailboxes.mutex);
  Mailbox& mailbox = mailboxes.by_thread[this_thread_id()];
  mailbox.interrupted = false;
  // Always with a deadline: in some versions of libstdc++ a thread cannot be cancelled in the plain wait.
  const auto deadline = std::chrono::steady_clock::now() + timeout.value_or(std::chrono::years(100));
  mailbox.changed.wait_until(lock, deadline, [&] { return mailbox.interrupted || !mailbox.callbacks.empty(); });

  const size_t count = mailbox.callbacks.size();
  // A callback may have come here again, and taken the rest.
  for (size_t done = 0; done < count && !mailbox.callbacks.empty(); ++done) {
    std::function<void()> callback = std::move(mailbox.callbacks.front());
    mailbox.callbacks.pop_front();
    lock.unlock();
    const trace::Span span(trace::Kind::callback, "callback");
    callback();
    callback = nullptr;
    lock.lock();
  }
  return count != 0;
}

void interrupt_reports(uint64_t thread) {
  auto& mailboxes = immortal<Mailboxes>();
  const std::lock_guard lock(mailboxes.mutex);
  const auto entry = mailboxes.by_thread.find(thread);
  if (entry == mailboxes.by_thread.end()) return;
  entry->second.interrupted = true;
  entry->second.changed.notify_one();
}

}  // namespace jumar::runtime
