#include "runtime/session.h"

#include <mutex>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "ops/plugin/plugin.h"
#include "plan/program.h"
#include "runtime/device.h"
#include "runtime/strict.h"

namespace jumar::runtime {
namespace {

enum class Phase : uint8_t { fresh, initialized, finalized };

struct Session {
  std::mutex mutex;
  Phase phase = Phase::fresh;
};

void read_config(const std::string& path) {
  const std::string text = read_text_file(path);
  if (trim(text).empty()) return;
  nlohmann::json config;
  try {
    config = nlohmann::json::parse(text);
  } catch (const nlohmann::json::exception& error) {
    fail(Misuse::bad_config, "'{}' is not valid JSON: {}", path, error.what());
  }
  if (!config.is_object()) fail(Misuse::bad_config, "'{}' must hold a JSON object, such as {{}}", path);
  for (auto entry = config.begin(); entry != config.end(); ++entry) {
    if (!entry->empty()) log(LogLevel::warning, "'{}': the setting '{}' has no effect in Jumar", path, entry.key());
  }
}

}  // namespace

void initialize(const std::string& config_path) {
  auto& session = immortal<Session>();
  const std::lock_guard lock(session.mutex);
  if (session.phase == Phase::initialized) fail(Misuse::already_initialized, "this process has called it already");
  // The defaults come from the environment, and a mistake there is best reported by the first call.
  [[maybe_unused]] const ProgramOptions defaults;
  device_count();
  strict_mode();
  load_plugins();
  if (!config_path.empty()) read_config(config_path);
  session.phase = Phase::initialized;
}

void finalize() {
  auto& session = immortal<Session>();
  const std::lock_guard lock(session.mutex);
  if (session.phase == Phase::fresh) fail(Misuse::not_initialized, "aclInit has not been called");
  if (session.phase == Phase::finalized) fail(Misuse::already_finalized, "this process has called it already");
  session.phase = Phase::finalized;
  check_for_leaks();
}

}  // namespace jumar::runtime
