// The attributes of single operators.
#include "api/acl/op/arguments.h"
#include "api/acl/types.h"

using namespace jumar;
using namespace jumar::api;
using Sets = runtime::Handles<runtime::OpAttributes>;

namespace {

// `make` gives the attribute of a name.
template <typename Make>
aclError set(aclopAttr* attr, const char* name, const Make& make, const char* function = __builtin_FUNCTION()) {
  return guard([&] { Sets::borrow(to_handle(not_null(attr, "attr"))).values.set(make(not_null(name, "attrName"))); },
               LogLevel::error, function);
}

template <typename Value>
std::span<const Value> list_of(int count, const Value* values) {
  require(count >= 0, "a list cannot have {} values", count);
  return {count == 0 ? values : not_null(values, "the list of values"), static_cast<size_t>(count)};
}

template <typename Item, typename Value>
std::vector<Item> copy_of(int count, const Value* values) {
  const std::span<const Value> list = list_of(count, values);
  return {list.begin(), list.end()};
}

}  // namespace

aclopAttr* aclopCreateAttr() {
  return guard_value<aclopAttr*>(nullptr, [] { return to_pointer<aclopAttr>(Sets::add()); });
}

void aclopDestroyAttr(const aclopAttr* attr) {
  if (attr != nullptr) guard([&] { Sets::remove(to_handle(attr)); });
}

aclError aclopSetAttrBool(aclopAttr* attr, const char* name, uint8_t value) {
  return set(attr, name, [&](const char* key) { return Attribute(key, value != 0 ? 1 : 0); });
}

aclError aclopSetAttrInt(aclopAttr* attr, const char* name, int64_t value) {
  return set(attr, name, [&](const char* key) { return Attribute(key, value); });
}

aclError aclopSetAttrFloat(aclopAttr* attr, const char* name, float value) {
  return set(attr, name, [&](const char* key) { return Attribute(key, value); });
}

aclError aclopSetAttrString(aclopAttr* attr, const char* name, const char* value) {
  return set(attr, name, [&](const char* key) { return Attribute(key, std::string(not_null(value, "attrValue"))); });
}

aclError aclopSetAttrDataType(aclopAttr* attr, const char* name, aclDataType value) {
  return set(attr, name, [&](const char* key) { return singleop::type_attribute(key, from_acl_type(value)); });
}

aclError aclopSetAttrListBool(aclopAttr* attr, const char* name, int count, const uint8_t* values) {
  return set(attr, name, [&](const char* key) {
    Shape truths = copy_of<int64_t>(count, values);
    for (int64_t& truth : truths) truth = truth != 0 ? 1 : 0;
    return Attribute(key, truths);
  });
}

aclError aclopSetAttrListInt(aclopAttr* attr, const char* name, int count, const int64_t* values) {
  return set(attr, name, [&](const char* key) { return Attribute(key, copy_of<int64_t>(count, values)); });
}

aclError aclopSetAttrListFloat(aclopAttr* attr, const char* name, int count, const float* values) {
  return set(attr, name, [&](const char* key) { return Attribute(key, copy_of<float>(count, values)); });
}

aclError aclopSetAttrListString(aclopAttr* attr, const char* name, int count, const char** values) {
  return set(attr, name, [&](const char* key) {
    for (const char* text : list_of(count, values)) not_null(text, "one of the strings");
    return Attribute(key, copy_of<std::string>(count, values));
  });
}

aclError aclopSetAttrListListInt(aclopAttr* attr, const char* name, int count, const int* lengths,
                                 const int64_t* const values[]) {
  return set(attr, name, [&](const char* key) {
    std::vector<Shape> rows(list_of(count, values).size());
    for (size_t row = 0; row < rows.size(); ++row)
      rows[row] = copy_of<int64_t>(list_of(count, lengths)[row], values[row]);
    return singleop::rows_attribute(key, rows);
  });
}
