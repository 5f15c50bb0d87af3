// The latest trace events of the process, and the totals of all.
#pragma once

#include <span>
#include <string_view>

#include "analysis/profile.h"

namespace jumar::analysis {

// Becomes the sink of the events. Their times will count from now.
void open_timeline(size_t most_events);
// Fills in the tracks, events and totals. `plan_places` is from take_step_times().
void take_timeline(Profile& profile, std::span<const int32_t> plan_places);

// A copy of a program's own text that can be an event's name. Long texts are cut, and there is a bound on their number.
const char* lasting_name(std::string_view text);

}  // namespace jumar::analysis
