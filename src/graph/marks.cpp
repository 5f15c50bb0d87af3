#include "graph/marks.h"

#include <algorithm>
#include <cstring>
#include <numeric>

namespace jumar {
namespace {

// Then come the tensor's id, and a byte for each axis.
constexpr std::string_view kPrefix("\0mark\0", 6);

}  // namespace

void set_mark(Value& value, const Mark& mark) {
  value.name = kPrefix;
  value.name.append(reinterpret_cast<const char*>(&mark.tensor), sizeof(mark.tensor));
  for (const int64_t axis : mark.order) value.name.push_back(static_cast<char>(axis));
}

std::optional<Mark> mark_of(const Value& value) {
  constexpr size_t kHeader = kPrefix.size() + sizeof(ValueId);
  if (value.name.size() < kHeader || !value.name.starts_with(kPrefix)) return std::nullopt;
  Mark mark;
  std::memcpy(&mark.tensor, value.name.data() + kPrefix.size(), sizeof(mark.tensor));
  for (const char axis : std::string_view(value.name).substr(kHeader)) mark.order.push_back(static_cast<uint8_t>(axis));
  // A model file can give a value any name.
  Shape axes(mark.order.size());
  std::iota(axes.begin(), axes.end(), 0);
  return std::ranges::is_permutation(mark.order, axes) ? std::optional(mark) : std::nullopt;
}

void pass_mark(const Value& value, Value& heir, const Shape& order) {
  const std::optional<Mark> mark = mark_of(value);
  if (!mark || (mark_of(heir) && heir.name != value.name)) return;
  set_mark(heir, {mark->tensor, order.empty() ? mark->order : order});
}

}  // namespace jumar
