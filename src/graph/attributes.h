// A node's named constants, of ONNX's attribute kinds.
#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/tensor.h"

namespace jumar {

struct Graph;

struct Attribute {
  using Content = std::variant<int64_t, float, std::string, Tensor, std::shared_ptr<const Graph>, Shape,
                               std::vector<float>, std::vector<std::string>>;

  // Out of line, like the special members below: a variant is slow to compile in each of hundreds of files.
  Attribute(std::string_view key, int64_t value);
  Attribute(std::string_view key, int value);
  Attribute(std::string_view key, float value);
  Attribute(std::string_view key, std::string value);
  Attribute(std::string_view key, Tensor value);
  Attribute(std::string_view key, std::shared_ptr<const Graph> value);
  Attribute(std::string_view key, Shape value);
  Attribute(std::string_view key, std::vector<float> value);
  Attribute(std::string_view key, std::vector<std::string> value);
  Attribute(const Attribute&);
  Attribute(Attribute&&) noexcept;
  Attribute& operator=(const Attribute&);
  Attribute& operator=(Attribute&&) noexcept;
  ~Attribute();

  std::string name;
  Content content;
};

// A getter without a fallback fails when the attribute is missing. Each fails when it is of another kind.
class Attributes {
 public:
  Attributes() = default;
  Attributes(std::initializer_list<Attribute> entries);

  bool has(std::string_view name) const { return find(name) != nullptr; }
  const Attribute* find(std::string_view name) const;

  int64_t integer(std::string_view name) const;
  int64_t integer(std::string_view name, int64_t fallback) const;
  bool flag(std::string_view name, bool fallback = false) const;
  float real(std::string_view name) const;
  float real(std::string_view name, float fallback) const;
  std::string_view text(std::string_view name) const;
  std::string_view text(std::string_view name, std::string_view fallback) const;
  const Shape& integers(std::string_view name) const;
  Shape integers(std::string_view name, Shape fallback) const;
  const std::vector<float>& reals(std::string_view name) const;
  std::vector<float> reals(std::string_view name, std::vector<float> fallback) const;
  const std::vector<std::string>& texts(std::string_view name) const;
  const Tensor& tensor(std::string_view name) const;
  const Graph& graph(std::string_view name) const;

  void set(Attribute attribute);  // replaces one of the same name
  void erase(std::string_view name);

  auto begin() const { return entries_.begin(); }
  auto end() const { return entries_.end(); }
  auto begin() { return entries_.begin(); }
  auto end() { return entries_.end(); }

 private:
  std::vector<Attribute> entries_;
};

}  // namespace jumar
