// For finding nodes and constants that are the same.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "graph/attributes.h"

namespace jumar {

// Exporters repeat shapes, axes and scalars for every node that reads them. Weights are not worth comparing.
inline constexpr size_t kSmallConstant = 256;

// Bytes that are equal only for equal content. Each part carries its length, so that parts cannot run together.
class Key {
 public:
  template <typename Number>
    requires std::is_arithmetic_v<Number>
  void add(Number number) {
    bytes_.append(reinterpret_cast<const char*>(&number), sizeof number);
  }
  void add(std::string_view text) {
    add(text.size());
    bytes_ += text;
  }
  template <typename Item>
  void add(const std::vector<Item>& items) {
    add(items.size());
    for (const Item& item : items) add(item);
  }
  void add(const Tensor& tensor) {
    add(static_cast<int>(tensor.element()));
    add(tensor.shape());
    add(std::string_view(reinterpret_cast<const char*>(tensor.data()), tensor.bytes()));
  }
  void add(const std::shared_ptr<const Graph>& body) { add(reinterpret_cast<uintptr_t>(body.get())); }
  void add(const Attributes& attributes) {
    for (const Attribute& attribute : attributes) {
      add(attribute.name);
      add(attribute.content.index());
      std::visit([&](const auto& content) { add(content); }, attribute.content);
    }
  }

  std::string take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

}  // namespace jumar
