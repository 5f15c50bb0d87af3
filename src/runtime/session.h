// The span between aclInit and aclFinalize. Nothing else depends on it, because programs that run on a chip make calls
// on both sides of it.
#pragma once

#include <map>
#include <span>
#include <string>
#include <string_view>

namespace jumar::runtime {

// What a key of the config file holds, by path: {"a": "on", "list": [{"b": 2}]} gives "a" and "list/0/b". Numbers and
// booleans come as text. An empty list or object gives "", and a null is left out.
using Settings = std::map<std::string, std::string>;

struct ConfigKey {
  std::string_view name;
  // Called in every session, without settings if the file lacks the key. If it fails, so does aclInit.
  void (*apply)(const Settings&);
};

// Checks the JUMAR_* variables, and applies the JSON file at `config_path`, unless that is empty.
void initialize(const std::string& config_path, std::span<const ConfigKey> keys = {});
// One key of such a file.
Settings read_settings(const std::string& config_path, std::string_view key);
// In strict mode it fails on leaks, but the session ends all the same.
void finalize();

}  // namespace jumar::runtime
