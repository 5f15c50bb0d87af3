// A JSON value to print. It keeps nlohmann's header, which is slow to compile, in one file.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace jumar::cli {

class Json {
 public:
  Json();  // null
  Json(int64_t number);
  Json(double number);  // null unless finite
  Json(const std::string& text);
  Json(const std::vector<Json>& items);
  template <typename Item>
  Json(const std::vector<Item>& items) : Json(std::vector<Json>(items.begin(), items.end())) {}
  static Json object(std::initializer_list<std::pair<const char*, Json>> members);

  Json with(const char* key, const Json& value) const;
  // To standard output. Bytes that are not UTF-8 become U+FFFD.
  void print() const;

 private:
  struct Content;
  explicit Json(Content content);

  std::shared_ptr<const Content> content_;
};

}  // namespace jumar::cli
