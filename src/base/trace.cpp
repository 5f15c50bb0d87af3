#include "base/trace.h"

#include <pthread.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <list>
#include <memory>
#include <mutex>
#include <utility>

#include "base/trace_sink.h"

namespace jumar::trace {
namespace {

constexpr size_t kBatchEvents = 256;

std::atomic<void (*)(const Batch&)> current_sink = nullptr;

struct ThreadLog {
  ThreadLog() { pthread_getname_np(pthread_self(), name.data(), name.size()); }

  void hand_over() noexcept try {
    const std::span<const Event> gathered(events.data(), std::exchange(count, 0));
    if (const auto sink = current_sink.load(); sink != nullptr && !gathered.empty()) {
      sink({thread, name.data(), gathered});
    }
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the program goes on without them
  }

  const uint32_t thread = static_cast<uint32_t>(gettid());
  std::array<char, 16> name{};
  std::mutex mutex;  // contended only by flush()
  std::array<Event, kBatchEvents> events;
  size_t count = 0;
};

// Neither has a destructor, because programs call in from the destructors of their own threads and statics.
thread_local ThreadState own_state;
thread_local ThreadLog* own_log = nullptr;

class Logs {
 public:
  static Logs& get() {
    static auto* const logs = new Logs();
    return *logs;
  }

  ThreadLog* open() {
    const std::scoped_lock lock(mutex_);
    ThreadLog* log = &logs_.emplace_back();
    pthread_setspecific(thread_end_, log);
    return log;
  }

  void flush() {
    const std::scoped_lock lock(mutex_);
    for (ThreadLog& log : logs_) {
      const std::scoped_lock held(log.mutex);
      log.hand_over();
    }
  }

 private:
  Logs() {
    pthread_key_create(&thread_end_, [](void*) { get().close(); });
    pthread_atfork([] { get().mutex_.lock(); }, [] { get().mutex_.unlock(); },
                   [] {
                     recording = false;
                     current_sink = nullptr;
                     get().mutex_.unlock();
                   });
  }

  void close() {
    const std::scoped_lock lock(mutex_);
    own_log->hand_over();
    logs_.remove_if([closed = std::exchange(own_log, nullptr)](const ThreadLog& log) { return &log == closed; });
  }

  std::mutex mutex_;
  std::list<ThreadLog> logs_;
  pthread_key_t thread_end_{};
};

}  // namespace

std::atomic<bool> recording = false;

ThreadState& this_thread() { return own_state; }

int64_t now() { return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count(); }

void add(const Event& event) noexcept try {
  if (!is_on()) return;
  ThreadLog& log = *(own_log != nullptr ? own_log : own_log = Logs::get().open());
  const std::scoped_lock lock(log.mutex);
  log.events[log.count++] = event;
  if (log.count == kBatchEvents) log.hand_over();
} catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): as above
}

void note(Kind kind, const char* name, uint64_t amount) noexcept {
  if (!is_on()) return;
  const int64_t time = now();
  add({kind, {name, own_state.activity.stream}, time, time, {amount}});
}

void Span::begin(Kind kind, const char* name) noexcept { begin(kind, name, {}, 0); }

void Span::begin(Kind kind, const char* name, const Detail& detail, uint32_t stream) noexcept {
  const Activity outer = own_state.activity;
  own_state.activity = {name, stream != 0 ? stream : outer.stream};
  std::construct_at(&open_, Open{{kind, own_state.activity, now(), 0, detail}, outer});
  is_open_ = true;
}

void Span::finish() noexcept {
  open_.event.end = now();
  own_state.activity = open_.outer;
  add(open_.event);
}

void set_sink(void (*sink)(const Batch&)) {
  Logs::get();  // for its fork handlers
  current_sink = sink;
}

void flush() { Logs::get().flush(); }

}  // namespace jumar::trace
