#include "runtime/session.h"

#include <algorithm>
#include <mutex>

#include "base/file.h"
#include "base/json_library.h"
#include "base/log.h"
#include "base/text.h"
#include "engine/model.h"
#include "ops/plugin/plugin.h"
#include "runtime/device.h"
#include "runtime/immortal.h"
#include "runtime/strict.h"

namespace jumar::runtime {
namespace {

enum class Phase : uint8_t { fresh, initialized, finalized };

struct Session {
  std::mutex mutex;
  Phase phase = Phase::fresh;
};

void gather(const nlohmann::json& value, const std::string& path, Settings& settings) {
  if (value.is_structured()) {
    if (value.empty()) settings[path];
    for (const auto& item : value.items()) {
      gather(item.value(), path.empty() ? item.key() : path + "/" + item.key(), settings);
    }
  } else if (!value.is_null()) {
    settings[path] = value.is_string() ? value.get<std::string>() : value.dump();
  }
}

// By key.
std::map<std::string_view, Settings> read_config(const std::string& path, std::span<const ConfigKey> keys) {
  constexpr int kDeepest = 16;
  std::string text;
  try {
    if (!path.empty()) text = read_text_file(path);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::damaged) throw;
    fail(Misuse::bad_config, "{}", error.what());
  }
  if (trim(text).empty()) return {};
  nlohmann::json config;
  try {
    config = parse_json(text, kDeepest);
  } catch (const Error& error) {
    fail(Misuse::bad_config, "'{}': {}", path, error.what());
  }
  if (!config.is_object()) fail(Misuse::bad_config, "'{}' must hold a JSON object, such as {{}}", path);
  std::map<std::string_view, Settings> settings;
  for (auto entry = config.begin(); entry != config.end(); ++entry) {
    if (entry->empty()) continue;
    const auto key = std::ranges::find(keys, entry.key(), &ConfigKey::name);
    if (key == keys.end()) {
      log(LogLevel::warning, "'{}': the setting '{}' has no effect in Jumar", path, entry.key());
      continue;
    }
    if (!entry->is_object()) fail(Misuse::bad_config, "'{}': '{}' must hold a JSON object", path, key->name);
    gather(*entry, "", settings[key->name]);
  }
  return settings;
}

}  // namespace

void initialize(const std::string& config_path, std::span<const ConfigKey> keys) {
  auto& session = immortal<Session>();
  const std::lock_guard lock(session.mutex);
  if (session.phase == Phase::initialized) fail(Misuse::already_initialized, "this process has called it already");
  // The defaults come from the environment, and a mistake there is best reported by the first call.
  [[maybe_unused]] const EngineOptions defaults;
  device_count();
  strict_mode();
  load_plugins();
  std::map<std::string_view, Settings> settings = read_config(config_path, keys);
  for (const ConfigKey& key : keys) key.apply(settings[key.name]);
  session.phase = Phase::initialized;
}

Settings read_settings(const std::string& config_path, std::string_view key) {
  const ConfigKey keys[] = {{key, nullptr}};
  return read_config(config_path, keys)[key];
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
