// trace.json: the timeline in Chrome's trace event format, which Perfetto opens. It is written as it goes, since a
// tree of a million events would take gigabytes.
#include <fmt/format.h>

#include <cmath>
#include <map>

#include "analysis/files.h"
#include "analysis/table.h"
#include "base/json.h"
#include "base/text.h"

namespace jumar::analysis {
namespace {

using trace::Kind;

constexpr size_t kPieceBytes = 1 << 20;

// The format has only processes and threads, so each kind of track poses as a process.
constexpr std::string_view kGroups[] = {"Host threads", "Streams", "Worker threads"};

std::string json_text(std::string_view text) { return Json(text).line(); }

// In microseconds. Going through whole nanoseconds makes an event end exactly where the next begins.
std::string time_text(double seconds) {
  const int64_t nanoseconds = std::llround(seconds * 1e9);
  return fmt::format("{}.{:03}", nanoseconds / 1000, nanoseconds % 1000);
}

class TraceWriter {
 public:
  TraceWriter(const Profile& profile, AtomicFile& file) : profile_(profile), file_(file) {}

  void write() {
    text_ = fmt::format(R"({{"otherData":{{"version":1,"title":{},"dropped_events":{}}},"traceEvents":[)",
                        json_text(profile_.title), profile_.dropped_events);
    name_tracks();
    for (const Event& event : profile_.events) add_event(event);
    file_.write(text_ + "\n]}\n");
  }

 private:
  void add(char phase, int32_t track, std::string_view name, std::string_view rest) {
    fmt::format_to(std::back_inserter(text_), R"({}{{"ph":"{}","pid":{},"tid":{},"name":{},{}}})",
                   count_++ == 0 ? "\n" : ",\n", phase, static_cast<int>(profile_.tracks[track].kind) + 1,
                   std::size(kGroups) + 1 + track, json_text(name), rest);
    if (text_.size() < kPieceBytes) return;
    file_.write(text_);
    text_.clear();
  }

  void name_tracks() {
    const auto name = [](std::string_view text) { return fmt::format(R"("args":{{"name":{}}})", json_text(text)); };
    for (int32_t index = 0; const Track& track : profile_.tracks) {
      if (index == 0 || profile_.tracks[index - 1].kind != track.kind) {
        add('M', index, "process_name", name(kGroups[static_cast<size_t>(track.kind)]));
      }
      add('M', index++, "thread_name", name(track.name));
    }
  }

  std::string arguments_of(const Event& event) const {
    if (event.kind == Kind::copy) return fmt::format(R"("bytes":{})", event.bytes);
    if (event.task != 0) return fmt::format(R"("task":{})", event.task);
    if (event.plan < 0) return "";
    if (event.step < 0) return fmt::format(R"("plan":{})", event.plan);
    std::string place = fmt::format(R"("plan":{},"step":{})", event.plan, event.step);
    if (event.kind == Kind::work) return place;
    const StepInfo& step = profile_.plans[event.plan].steps[event.step].info;
    return fmt::format(R"({},"nodes":{},"kernel":{})", place, json_text(shortened(join(step.nodes, "; "), 200)),
                       json_text(step.kernel));
  }

  void add_arrow(const Event& launch, const Event& task) {
    const auto end = [&](const Event& at) {
      return fmt::format(R"("cat":"launch","id":{},"ts":{},"bp":"e")", task.task, time_text(at.start));
    };
    add('s', launch.track, "launch", end(launch));
    add('f', task.track, "launch", end(task));
  }

  void add_event(const Event& event) {
    const auto at = [&](double seconds) {
      return fmt::format(R"("cat":"{}","ts":{})", to_string(event.kind), time_text(seconds));
    };
    if (event.kind == Kind::launch) {
      launches_[event.task] = &event;
    } else if (event.kind == Kind::mark) {
      add('i', event.track, event.name, at(event.start) + R"(,"s":"t")");
    } else if (event.kind == Kind::range) {  // as a pair, because these may overlap
      const std::string id = fmt::format(R"(,"id2":{{"local":"{}"}})", count_);
      add('b', event.track, event.name, at(event.start) + id);
      add('e', event.track, event.name, at(event.start + event.seconds) + id);
    } else {
      add('X', event.track, event.name,
          fmt::format(R"({},"dur":{},"args":{{{}}})", at(event.start), time_text(event.seconds), arguments_of(event)));
      if (const auto launch = launches_.extract(event.task)) add_arrow(*launch.mapped(), event);
    }
  }

  const Profile& profile_;
  AtomicFile& file_;
  std::string text_;
  int64_t count_ = 0;
  std::map<uint32_t, const Event*> launches_;  // by task, until it starts
};

}  // namespace

void write_trace_json(const Profile& profile, AtomicFile& file) { TraceWriter(profile, file).write(); }

}  // namespace jumar::analysis
