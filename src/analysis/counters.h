// The CPU's own counts for each step, through perf_event_open. Reading them takes a system call, so they get runs of
// their own, apart from those that are timed.
#pragma once

#include <span>
#include <string>

#include "analysis/profile.h"
#include "base/function_ref.h"

namespace jumar::analysis {

// `run` runs the plan of these steps once, on this thread, while no recorder is on. Returns why nothing could be
// counted, or an empty text.
std::string count_steps(std::span<StepProfile> steps, FunctionRef<void()> run);

}  // namespace jumar::analysis
