// The events of a profile's timeline, as the threads note them. While nothing records, a Span costs a load and a
// branch. analysis/recorder.h turns recording on, and makes a profile of what it gives.
#pragma once

#include <atomic>
#include <cstdint>

namespace jumar::trace {

enum class Kind : uint8_t {
  call,      // a function of the C interface
  launch,    // the moment at which a call queues a task
  task,      // its execution on a stream
  callback,  // the program's own function, called by the library
  copy,
  media,     // a task that works on pictures, or the coding of a video frame
  planning,  // the making of a plan
  run,       // of a plan
  step,
  work,   // a worker thread's part in something
  range,  // these two are the program's own notes
  mark,
};

// What a thread is doing. Its events, and those of the workers that help it, are filed under this.
struct Activity {
  const char* name = nullptr;
  uint32_t stream = 0;  // 0 outside a task
  int32_t plan = -1;
  int32_t step = -1;
};

struct Detail {
  uint64_t amount = 0;  // the bytes of a copy, or the id of a task
  const void* source = nullptr;
  const void* target = nullptr;
};

struct Event {
  Kind kind;
  Activity activity;  // its name is the event's, and lives for ever
  int64_t start = 0;
  int64_t end = 0;
  Detail detail;
};

struct ThreadState {
  Activity activity;
  int64_t helped = 0;  // the nanoseconds for which workers have worked for this thread
};
ThreadState& this_thread();

extern std::atomic<bool> recording;
inline bool is_on() { return recording.load(std::memory_order_relaxed); }

int64_t now();  // nanoseconds on the steady clock
// An event that there is no memory for is lost.
void add(const Event& event) noexcept;
// An event without length, if recording is on.
void note(Kind kind, const char* name, uint64_t amount = 0) noexcept;

// An event that lasts as long as this object, and is the thread's activity meanwhile.
class Span {
 public:
  Span(Kind kind, const char* name) {
    if (is_on()) begin(kind, name);
  }
  Span(Kind kind, const char* name, const Detail& detail, uint32_t stream = 0) {
    if (is_on()) begin(kind, name, detail, stream);
  }
  ~Span() {
    if (is_open_) finish();
  }
  Span(const Span&) = delete;
  Span& operator=(const Span&) = delete;

 private:
  struct Open {
    Event event;
    Activity outer;
  };

  [[gnu::cold]] void begin(Kind kind, const char* name) noexcept;
  [[gnu::cold]] void begin(Kind kind, const char* name, const Detail& detail, uint32_t stream) noexcept;
  [[gnu::cold]] void finish() noexcept;

  bool is_open_ = false;
  union {
    Open open_;  // NOLINT(readability-identifier-naming): private, and left uninitialised while nothing records
  };
};

}  // namespace jumar::trace
