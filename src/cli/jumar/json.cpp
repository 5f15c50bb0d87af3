#include "json.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "base/error.h"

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
Json Json::of_flag(bool flag) { return Json(Content{flag}); }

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

std::string Json::dump() const { return content_->value.dump(2, ' ', false, Value::error_handler_t::replace); }
void Json::print() const { fmt::print("{}\n", dump()); }

Json Json::parse(std::string_view text) {
  // Copying a value takes stack for each level.
  const auto limit_depth = [](int depth, Value::parse_event_t, const Value&) {
    constexpr int kDeepest = 64;
    require(depth <= kDeepest, "it is nested too deeply");
    return true;
  };
  try {
    return Json(Content{Value::parse(text, limit_depth)});
  } catch (const Value::exception& error) {
    fail(ErrorKind::invalid, "it is not valid JSON: {}", error.what());
  }
}

Json Json::member(const char* key) const {
  require(content_->value.contains(key), "'{}' is missing", key);
  return Json(Content{content_->value[key]});
}

std::vector<Json> Json::items() const {
  require(content_->value.is_array(), "a list is expected in place of a JSON {}", content_->value.type_name());
  std::vector<Json> items;
  for (const Value& item : content_->value) items.push_back(Json(Content{item}));
  return items;
}

double Json::number() const {
  require(content_->value.is_number(), "a number is expected in place of a JSON {}", content_->value.type_name());
  return content_->value.get<double>();
}

std::string Json::text() const {
  require(content_->value.is_string(), "text is expected in place of a JSON {}", content_->value.type_name());
  return content_->value.get<std::string>();
}

std::optional<std::vector<std::string>> json_list_of_texts(std::string_view json, const char* key) {
  const Value whole = Value::parse(json, nullptr, false);
  if (!whole.is_structured()) return std::nullopt;
  const Value& list = whole.contains(key) ? whole[key] : whole;
  std::vector<std::string> texts;
  for (size_t index = 0; index < list.size(); ++index) {
    if (!list.is_array() && !list.contains(std::to_string(index))) return std::nullopt;
    const Value& item = list.is_array() ? list[index] : list[std::to_string(index)];
    const Value& text = item.is_array() && !item.empty() ? item.back() : item;
    if (!text.is_string()) return std::nullopt;
    texts.push_back(text.get<std::string>());
  }
  return texts;
}

}  // namespace jumar::cli
