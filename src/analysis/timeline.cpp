#include "analysis/timeline.h"

#include <algorithm>
#include <deque>
#include <map>
#include <mutex>
#include <set>
#include <tuple>

#include "base/trace_sink.h"

namespace jumar::analysis {
namespace {

using trace::Kind;

constexpr size_t kMostNames = 16384;
constexpr size_t kLongestName = 256;

struct Batch {
  uint32_t thread;
  std::string thread_name;
  std::vector<trace::Event> events;
};

struct Sums {
  int64_t count = 0;
  int64_t nanoseconds = 0;
  int64_t bytes = 0;
};

struct Contents {
  int64_t origin = 0;
  size_t room = 0;
  std::deque<Batch> batches;
  size_t events = 0;
  int64_t dropped = 0;
  int64_t horizon = 0;  // every event that ended later is still there
  std::map<std::pair<Kind, const char*>, Sums> sums;
};

struct Store {
  std::mutex mutex;
  Contents contents;

  static Store& get() {
    static auto* const store = new Store();  // threads may still run while the process exits
    return *store;
  }
};

bool belongs_to_plans(Kind kind) { return kind == Kind::run || kind == Kind::step || kind == Kind::work; }

void keep(const trace::Batch& batch) {
  Batch copy{batch.thread, std::string(batch.thread_name), {batch.events.begin(), batch.events.end()}};
  const std::scoped_lock lock(Store::get().mutex);
  Contents& kept = Store::get().contents;
  for (const trace::Event& event : batch.events) {
    if (belongs_to_plans(event.kind) || event.kind == Kind::launch) continue;
    Sums& sums = kept.sums[{event.kind, event.activity.name}];
    ++sums.count;
    sums.nanoseconds += event.end - event.start;
    if (event.kind == Kind::copy) sums.bytes += static_cast<int64_t>(event.detail.amount);
  }
  kept.batches.push_back(std::move(copy));
  for (kept.events += batch.events.size(); kept.events > kept.room; kept.batches.pop_front()) {
    const std::vector<trace::Event>& oldest = kept.batches.front().events;
    for (const trace::Event& event : oldest) kept.horizon = std::max(kept.horizon, event.end);
    kept.events -= oldest.size();
    kept.dropped += std::ssize(oldest);
  }
}

double to_seconds(int64_t nanoseconds) { return static_cast<double>(nanoseconds) * 1e-9; }

Kind shown_kind(Kind kind, std::string_view name) {
  return kind == Kind::task && name.starts_with("acldvpp") ? Kind::media : kind;
}

// One name may lie at several addresses.
std::vector<Total> totals_of(const Contents& kept) {
  std::map<std::pair<Kind, std::string_view>, size_t> places;
  std::vector<Total> totals;
  for (const auto& [key, sums] : kept.sums) {
    const auto [place, is_new] = places.emplace(key, totals.size());
    if (is_new) totals.push_back({shown_kind(key.first, key.second), key.second});
    Total& total = totals[place->second];
    total.count += sums.count;
    total.seconds += to_seconds(sums.nanoseconds);
    total.bytes += sums.bytes;
  }
  std::ranges::sort(totals, std::greater(), &Total::seconds);
  return totals;
}

// The program's ranges begin and end inside its calls, and so get a track beside their thread's.
using TrackKey = std::tuple<Track::Kind, uint32_t, bool>;

TrackKey track_key(const Batch& batch, const trace::Event& event) {
  if (event.kind == Kind::work) return {Track::Kind::worker, batch.thread, false};
  if (event.activity.stream != 0) return {Track::Kind::stream, event.activity.stream, false};
  return {Track::Kind::host, batch.thread, event.kind == Kind::range};
}

std::map<TrackKey, int32_t> add_tracks(Profile& profile, const Contents& kept) {
  std::map<TrackKey, std::string_view> thread_names;
  for (const Batch& batch : kept.batches) {
    for (const trace::Event& event : batch.events) {
      if (event.end > kept.horizon) thread_names.emplace(track_key(batch, event), batch.thread_name);
    }
  }
  std::map<TrackKey, int32_t> places;
  for (const auto& [key, thread_name] : thread_names) {
    const auto [kind, id, has_ranges] = key;
    const std::string_view name = kind == Track::Kind::stream ? "stream" : thread_name;
    places[key] = static_cast<int32_t>(profile.tracks.size());
    profile.tracks.push_back({kind, id, fmt::format("{} {}{}", name, id, has_ranges ? ", ranges" : "")});
  }
  return places;
}

Event describe(const trace::Event& noted, const Profile& profile, std::span<const int32_t> plan_places) {
  const trace::Activity& activity = noted.activity;
  Event event{.kind = noted.kind, .name = activity.name != nullptr ? activity.name : "work"};
  event.kind = shown_kind(noted.kind, event.name);
  if (noted.kind == Kind::launch || noted.kind == Kind::task) event.task = static_cast<uint32_t>(noted.detail.amount);
  if (noted.kind == Kind::copy) {
    event.bytes = static_cast<int64_t>(noted.detail.amount);
    event.source = reinterpret_cast<uintptr_t>(noted.detail.source);
    event.target = reinterpret_cast<uintptr_t>(noted.detail.target);
  }
  if (activity.plan < 0 || activity.plan >= std::ssize(plan_places) || plan_places[activity.plan] < 0) return event;
  event.plan = plan_places[activity.plan];
  const PlanProfile& plan = profile.plans[event.plan];
  if (activity.step >= 0 && activity.step < std::ssize(plan.steps)) event.step = activity.step;
  event.name = event.step >= 0 ? plan.steps[event.step].info.op : plan.name;
  return event;
}

}  // namespace

void open_timeline(size_t most_events) {
  trace::set_sink(nullptr);
  trace::flush();  // of what came too late for an earlier profile
  {
    const std::scoped_lock lock(Store::get().mutex);
    Store::get().contents = {.origin = trace::now(), .room = most_events};
  }
  trace::set_sink(keep);
}

void take_timeline(Profile& profile, std::span<const int32_t> plan_places) {
  trace::flush();
  trace::set_sink(nullptr);
  Contents kept;
  {
    const std::scoped_lock lock(Store::get().mutex);
    std::swap(kept, Store::get().contents);
  }
  profile.totals = totals_of(kept);
  profile.dropped_events = kept.dropped;
  const std::map<TrackKey, int32_t> tracks = add_tracks(profile, kept);
  profile.events.reserve(kept.events);
  for (const Batch& batch : kept.batches) {
    for (const trace::Event& noted : batch.events) {
      if (noted.end <= kept.horizon || noted.start < kept.origin) {
        ++profile.dropped_events;
        continue;
      }
      Event& event = profile.events.emplace_back(describe(noted, profile, plan_places));
      event.track = tracks.at(track_key(batch, noted));
      event.start = to_seconds(noted.start - kept.origin);
      event.seconds = to_seconds(noted.end - noted.start);
    }
  }
  std::ranges::sort(profile.events, {},
                    [](const Event& event) { return std::tuple(event.start, -event.seconds, event.kind); });
}

const char* lasting_name(std::string_view text) {
  static auto* const names = new std::set<std::string, std::less<>>();
  text = text.substr(0, kLongestName);
  const std::scoped_lock lock(Store::get().mutex);
  if (const auto known = names->find(text); known != names->end()) return known->c_str();
  return names->size() < kMostNames ? names->emplace(text).first->c_str() : "(too many different messages)";
}

}  // namespace jumar::analysis
