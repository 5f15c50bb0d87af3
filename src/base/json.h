// Printing and reading JSON. This keeps nlohmann's header, which is slow to compile, in one file.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace jumar {

class Json {
 public:
  Json();  // null
  Json(int64_t number);
  Json(std::integral auto number) : Json(of_integral(number)) {}
  Json(double number);  // null unless finite
  Json(const std::string& text) : Json(std::string_view(text)) {}
  Json(const char* text) : Json(std::string_view(text)) {}
  Json(std::string_view text);
  template <typename Value>
  Json(const std::optional<Value>& value) : Json(value ? Json(*value) : Json()) {}
  Json(const std::vector<Json>& items);
  template <typename Item>
  Json(const std::vector<Item>& items) : Json(std::vector<Json>(items.begin(), items.end())) {}
  static Json object(std::initializer_list<std::pair<const char*, Json>> members);
  template <typename Items, typename Convert>
  static Json list(const Items& items, const Convert& convert) {
    std::vector<Json> converted;
    converted.reserve(std::size(items));
    for (const auto& item : items) converted.emplace_back(convert(item));
    return converted;
  }

  Json with(const std::string& key, const Json& value) const;
  // Bytes that are not UTF-8 become U+FFFD.
  std::string dump() const;  // in indented lines
  std::string line() const;
  void print() const;  // to standard output

  bool is_list() const;
  bool is_number() const;
  bool has(const char* key) const;

  // Each of these fails if the value is of another kind.
  static Json parse(std::string_view text);
  Json member(const char* key) const;
  std::vector<Json> items() const;
  std::vector<std::pair<std::string, Json>> members() const;
  double number() const;
  std::string text() const;

 private:
  struct Content;
  explicit Json(Content content);
  static Json of_integral(bool flag);
  static Json of_integral(std::integral auto number) { return {static_cast<int64_t>(number)}; }

  std::shared_ptr<const Content> content_;
};

}  // namespace jumar
