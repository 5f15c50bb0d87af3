#include "base/json.h"

#include "base/json_library.h"
#include "base/terminal.h"

namespace jumar {

using JsonValue = nlohmann::ordered_json;

struct Json::Content {
  JsonValue value;
};

Json::Json(Content content) : content_(std::make_shared<Content>(std::move(content))) {}
Json::Json() : Json(Content{nullptr}) {}
Json::Json(int64_t number) : Json(Content{number}) {}
Json::Json(double number) : Json(Content{number}) {}
Json::Json(std::string_view text) : Json(Content{text}) {}
Json Json::of_integral(bool flag) { return Json(Content{flag}); }

Json::Json(const std::vector<Json>& items) {
  Content array{JsonValue::array()};
  for (const Json& item : items) array.value.push_back(item.content_->value);
  *this = Json(std::move(array));
}

Json Json::object(std::initializer_list<std::pair<const char*, Json>> members) {
  Content object{JsonValue::object()};
  for (const auto& [key, member] : members) object.value[key] = member.content_->value;
  return Json(std::move(object));
}

Json Json::with(const std::string& key, const Json& value) const {
  Content copy = *content_;
  copy.value[key] = value.content_->value;
  return Json(std::move(copy));
}

// The library leaves some characters as they are that a terminal would obey.
std::string Json::dump() const {
  return printable_lines(content_->value.dump(2, ' ', false, JsonValue::error_handler_t::replace));
}
std::string Json::line() const {
  return printable_lines(content_->value.dump(-1, ' ', false, JsonValue::error_handler_t::replace));
}
void Json::print() const { show_lines(dump() + "\n"); }

bool Json::is_list() const { return content_->value.is_array(); }
bool Json::is_number() const { return content_->value.is_number(); }
bool Json::has(const char* key) const { return content_->value.contains(key); }

Json Json::parse(std::string_view text) {
  constexpr int kDeepest = 64;
  return Json(Content{parse_json(text, kDeepest)});
}

Json Json::member(const char* key) const {
  require(content_->value.contains(key), "'{}' is missing", key);
  return Json(Content{content_->value[key]});
}

std::vector<Json> Json::items() const {
  require(content_->value.is_array(), "a list is expected in place of a JSON {}", content_->value.type_name());
  std::vector<Json> items;
  for (const JsonValue& item : content_->value) items.push_back(Json(Content{item}));
  return items;
}

std::vector<std::pair<std::string, Json>> Json::members() const {
  require(content_->value.is_object(), "an object is expected in place of a JSON {}", content_->value.type_name());
  std::vector<std::pair<std::string, Json>> members;
  for (const auto& member : content_->value.items()) members.emplace_back(member.key(), Json(Content{member.value()}));
  return members;
}

double Json::number() const {
  require(content_->value.is_number(), "a number is expected in place of a JSON {}", content_->value.type_name());
  return content_->value.get<double>();
}

std::string Json::text() const {
  require(content_->value.is_string(), "text is expected in place of a JSON {}", content_->value.type_name());
  return content_->value.get<std::string>();
}

}  // namespace jumar
