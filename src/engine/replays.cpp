#include "engine/replays.h"

#include <algorithm>

namespace jumar {
namespace {

// For a few shapes, each with the few buffers that a caller takes in turn.
constexpr size_t kMostReplayedRuns = 64;

}  // namespace

void Replays::start(uint64_t plan, std::span<const uintptr_t> bases) {
  const auto found = std::ranges::find_if(
      entries_, [&](const Entry& entry) { return entry.plan == plan && std::ranges::equal(entry.bases, bases); });
  if (found != entries_.end()) return entries_.splice(entries_.begin(), entries_, found);
  entries_.push_front({plan, {bases.begin(), bases.end()}});
  if (entries_.size() > kMostReplayedRuns) entries_.pop_back();
}

void Replays::run(Stream& stream, size_t begin, size_t end, FunctionRef<void()> launch) {
  const auto [entry, is_new] = entries_.front().recordings.try_emplace({begin, end});
  // Recording costs several runs, and a decoder's shapes never come again.
  if (is_new) return launch();
  if (!entry->second) entry->second = stream.record(launch);
  stream.replay(*entry->second);
}

}  // namespace jumar
