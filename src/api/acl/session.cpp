// Start, end, version and messages.
#include "runtime/session.h"

#include <cstdarg>
#include <cstdio>

#include "api/acl/guard.h"
#include "api/acl/profiler.h"
#include "base/text.h"
#include "runtime/dump.h"

using namespace jumar;
using namespace jumar::api;

namespace {

// The keys of aclInit's config file that have an effect.
const std::initializer_list<runtime::ConfigKey> kConfigKeys = {
    {"dump", runtime::configure_dump},
    {"profiler", start_session_profile},
};

LogLevel to_log_level(aclLogLevel level) {
  if (level == ACL_DEBUG) return LogLevel::debug;
  if (level == ACL_INFO) return LogLevel::info;
  return level == ACL_WARNING ? LogLevel::warning : LogLevel::error;
}

}  // namespace

aclError aclInit(const char* config_path) {
  return guard([&] { runtime::initialize(config_path != nullptr ? config_path : "", kConfigKeys); });
}

aclError aclFinalize() {
  // Each is done even if the other fails.
  const aclError ended = guard(runtime::finalize);
  const aclError written = guard(finish_session_profile);
  return ended != ACL_SUCCESS ? ended : written;
}

aclError aclrtGetVersion(int32_t* major_version, int32_t* minor_version, int32_t* patch_version) {
  return guard([&] {
    *not_null(major_version, "majorVersion") = ACL_MAJOR_VERSION;
    *not_null(minor_version, "minorVersion") = ACL_MINOR_VERSION;
    *not_null(patch_version, "patchVersion") = ACL_PATCH_VERSION;
  });
}

const char* aclGetRecentErrMsg() { return take_recent_error(); }

void aclAppLog(aclLogLevel level, const char* function, const char* file, uint32_t line, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  guard([&] {
    if (!is_logged(to_log_level(level))) return;
    char text[4096] = "";
    std::vsnprintf(text, sizeof(text), not_null(format, "fmt"), arguments);
    log(to_log_level(level), "{}:{}: {}: {}", not_null(file, "file"), line, not_null(function, "func"), trim(text));
  });
  va_end(arguments);
}
