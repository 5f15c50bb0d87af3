// What aclInit and aclFinalize do about profiling.
#pragma once

#include "acl/acl.h"
#include "base/error.h"
#include "runtime/session.h"

namespace jumar::api {

// A mistake for which the profiler has a status of its own.
struct ProfilerError : Error {
  ProfilerError(aclError code, const std::string& message) : Error(ErrorKind::invalid, message), status(code) {}
  aclError status;
};

// For the config file's `profiler` key. `jumar profile -- PROGRAM` takes precedence.
void start_session_profile(const runtime::Settings& settings);
// A profile that the aclprof calls have opened is left to them.
void finish_session_profile();

}  // namespace jumar::api
