#include "json.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

namespace jumar::cli {

using Value = nlohmann::ordered_json;

struct Json::Content {
  Value value;
};

Json::Json(Content content) : content_(std::make_shared<Content>(std::move(content))) {}
Json::Json() : Json(Content{nullptr}) {}
Json::Json(int64_t number) : Json(Content{number}) {}
Json::Json(double number) : Json(Content{number}) {}
Json::Json(const std::string& text) : Json(Content{text}) {}

Json::Json(const std::vector<Json>& items) {
  Content array{Value::array()};
  for (const Json& item : items) array.value.push_back(item.content_->value);
  *this = Json(std::move(array));
}

Json Json::object(std::initializer_list<std::pair<const char*, Json>> members) {
  Content object{Value::object()};
  for (const auto& [key, member] : members) object.value[key] = member.content_->value;
  return Json(std::move(object));
}

Json Json::with(const char* key, const Json& value) const {
  Content copy = *content_;
  copy.value[key] = value.content_->value;
  return Json(std::move(copy));
}

void Json::print() const { fmt::print("{}\n", content_->value.dump(2, ' ', false, Value::error_handler_t::replace)); }

}  // namespace jumar::cli
