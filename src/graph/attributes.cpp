#include "graph/attributes.h"

namespace jumar {
namespace {

template <typename T>
const T& get(const Attributes& attributes, std::string_view name, std::string_view kind) {
  const Attribute* attribute = attributes.find(name);
  require(attribute != nullptr, "attribute '{}' is missing", name);
  const T* content = std::get_if<T>(&attribute->content);
  require(content != nullptr, "attribute '{}' must be {}", name, kind);
  return *content;
}

}  // namespace

Attribute::Attribute(std::string_view key, int64_t value) : name(key), content(value) {}
Attribute::Attribute(std::string_view key, int value) : name(key), content(int64_t{value}) {}
Attribute::Attribute(std::string_view key, float value) : name(key), content(value) {}
Attribute::Attribute(std::string_view key, std::string value) : name(key), content(std::move(value)) {}
Attribute::Attribute(std::string_view key, Tensor value) : name(key), content(std::move(value)) {}
Attribute::Attribute(std::string_view key, std::shared_ptr<const Graph> value) : name(key), content(std::move(value)) {}
Attribute::Attribute(std::string_view key, Shape value) : name(key), content(std::move(value)) {}
Attribute::Attribute(std::string_view key, std::vector<float> value) : name(key), content(std::move(value)) {}
Attribute::Attribute(std::string_view key, std::vector<std::string> value) : name(key), content(std::move(value)) {}
Attribute::Attribute(const Attribute&) = default;
Attribute::Attribute(Attribute&&) noexcept = default;
Attribute& Attribute::operator=(const Attribute&) = default;
Attribute& Attribute::operator=(Attribute&&) noexcept = default;
Attribute::~Attribute() = default;

Attributes::Attributes(std::initializer_list<Attribute> entries) : entries_(entries) {}

const Attribute* Attributes::find(std::string_view name) const {
  for (const Attribute& entry : entries_) {
    if (entry.name == name) return &entry;
  }
  return nullptr;
}

int64_t Attributes::integer(std::string_view name) const { return get<int64_t>(*this, name, "an integer"); }

int64_t Attributes::integer(std::string_view name, int64_t fallback) const {
  return has(name) ? integer(name) : fallback;
}

bool Attributes::flag(std::string_view name, bool fallback) const { return has(name) ? integer(name) != 0 : fallback; }

float Attributes::real(std::string_view name) const { return get<float>(*this, name, "a float"); }

float Attributes::real(std::string_view name, float fallback) const { return has(name) ? real(name) : fallback; }

std::string_view Attributes::text(std::string_view name) const { return get<std::string>(*this, name, "a string"); }

std::string_view Attributes::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? text(name) : fallback;
}

const Shape& Attributes::integers(std::string_view name) const { return get<Shape>(*this, name, "a list of integers"); }

Shape Attributes::integers(std::string_view name, Shape fallback) const {
  if (has(name)) return integers(name);
  return fallback;
}

const std::vector<float>& Attributes::reals(std::string_view name) const {
  return get<std::vector<float>>(*this, name, "a list of floats");
}

std::vector<float> Attributes::reals(std::string_view name, std::vector<float> fallback) const {
  if (has(name)) return reals(name);
  return fallback;
}

const std::vector<std::string>& Attributes::texts(std::string_view name) const {
  return get<std::vector<std::string>>(*this, name, "a list of strings");
}

const Tensor& Attributes::tensor(std::string_view name) const { return get<Tensor>(*this, name, "a tensor"); }

const Graph& Attributes::graph(std::string_view name) const {
  return *get<std::shared_ptr<const Graph>>(*this, name, "a graph");
}

void Attributes::set(Attribute attribute) {
  erase(attribute.name);
  entries_.push_back(std::move(attribute));
}

void Attributes::erase(std::string_view name) {
  if (const Attribute* entry = find(name)) entries_.erase(entries_.begin() + (entry - entries_.data()));
}

}  // namespace jumar
