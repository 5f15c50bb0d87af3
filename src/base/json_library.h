// nlohmann's own type, for the few readers that need all of it. Its header is slow to compile: others take base/json.h.
#pragma once

#include <nlohmann/json.hpp>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace jumar {

// Fails as ErrorKind::invalid. That includes a key given twice, of which the library would take the last, and deep
// nesting, for which it takes stack when it copies or prints.
inline nlohmann::json parse_json(std::string_view text, int deepest) try {
  using Event = nlohmann::json::parse_event_t;
  std::vector<std::set<std::string>> keys;  // of the objects that are open
  return nlohmann::json::parse(text, [&](int depth, Event event, const nlohmann::json& value) {
    require(depth <= deepest, "it is nested too deeply");
    if (event == Event::object_start) keys.emplace_back();
    if (event == Event::object_end) keys.pop_back();
    if (event == Event::key) {
      const auto& key = value.get_ref<const std::string&>();
      require(keys.back().insert(key).second, "the key '{}' is given twice in one object: remove one", key);
    }
    return true;
  });
} catch (const nlohmann::json::exception& error) {
  fail(ErrorKind::invalid, "it is not valid JSON: {}", error.what());
}

}  // namespace jumar
