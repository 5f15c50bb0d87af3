#include "labels.h"

#include <algorithm>

#include "base/error.h"
#include "base/file.h"
#include "base/json.h"
#include "base/text.h"
#include "label_lines.h"

namespace jumar::cli {
namespace {

// Takes a string from the start of `text`, in either kind of quotes.
std::string take_string_as_json(std::string_view& text) {
  std::string json = "\"";
  size_t at = 1;
  for (; at < text.size() && text[at] != text[0]; ++at) {
    if (text[at] == '\\' && at + 1 < text.size()) {
      const char escaped = text[++at];
      json += escaped == '\'' ? "'" : escaped == 'x' ? "\\u00" : std::string{'\\', escaped};
    } else {
      json.append(text[at] == '"' ? "\\" : "") += text[at];
    }
  }
  const bool is_closed = at < text.size();
  text.remove_prefix(std::min(at + 1, text.size()));
  return is_closed ? json + '"' : json;
}

// A Python list or dictionary differs in its quotes, its numbers as keys and its last comma. JSON stays as it is.
std::string as_json(std::string_view text) {
  std::string json;
  while (!text.empty()) {
    if (text[0] == '"' || text[0] == '\'') {
      json += take_string_as_json(text);
      continue;
    }
    const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const std::string_view token = text.substr(0, std::max<size_t>(digits, 1));
    text.remove_prefix(token.size());
    const std::string_view next = digits > 0 || token == "," ? trim(text) : "";
    if (digits > 0 && next.starts_with(':')) {
      json += fmt::format("\"{}\"", token);
    } else if (token != "," || !(next.starts_with('}') || next.starts_with(']'))) {
      json += token;
    }
  }
  return json;
}

int64_t number_in(const Json& value) {
  const std::optional<int64_t> number = class_number(fmt::format("{}", value.number()));
  require(number.has_value(), "{} is no class's number", value.number());
  return *number;
}

// "tench", ["n01440764", "tench"] or [0, "tench"]
Label label_in(const Json& item) {
  const std::vector<Json> parts = item.is_list() ? item.items() : std::vector{item};
  require(!parts.empty(), "a class's name is expected in place of an empty list");
  const bool is_numbered = parts.size() > 1 && parts[0].is_number();
  return {is_numbered ? std::optional(number_in(parts[0])) : std::nullopt, parts.back().text()};
}

std::vector<Label> labels_in_json(const Json& whole) {
  const Json json = whole.has("id2label") ? whole.member("id2label") : whole;
  std::vector<Label> labels;
  if (json.is_list()) {
    for (const Json& item : json.items()) labels.push_back(label_in(item));
    return labels;
  }
  bool reads_both_ways = true;
  for (const auto& [key, value] : json.members()) {
    reads_both_ways = reads_both_ways && value.is_number() && class_number(key);
    require(value.is_number() || class_number(key), "neither '{}' nor its value is a class's number", key);
    labels.push_back(value.is_number() ? Label{number_in(value), key} : Label{class_number(key), label_in(value).name});
  }
  const auto is_own_name = [](const Label& label) { return label.number == class_number(label.name); };
  require(!reads_both_ways || std::ranges::all_of(labels, is_own_name),
          "both its keys and its values may be the classes' numbers: write the names as a JSON list");
  return labels;
}

// A plain list may start with a name like "[UNK]".
bool is_structured(std::string_view text) {
  if (!text.starts_with('[')) return text.starts_with('{');
  return trim(text.substr(1)).find_first_of("\"'[]{") == 0;
}

// "n01440764 tench"
std::string without_synset(const std::string& name) {
  constexpr size_t kLength = 9;
  const bool has_synset =
      name.size() > kLength + 1 && name[0] == 'n' && name.find_first_not_of("0123456789", 1) == kLength;
  return has_synset ? std::string(trim(std::string_view(name).substr(kLength + 1))) : name;
}

std::vector<std::string> names_in_order(std::vector<Label> labels) {
  std::ranges::stable_sort(labels, {}, &Label::number);
  const bool is_numbered = !labels.empty() && labels.back().number.has_value();
  int64_t expected = is_numbered && labels[0].number == 1 ? 1 : 0;
  std::vector<std::string> names;
  names.reserve(labels.size());
  for (const auto& [number, name] : labels) {
    require(!is_numbered || number, "'{}' has no number, but other classes have", name);
    require(!is_numbered || number >= expected, "the number {} is given twice", number.value_or(0));
    require(
        !is_numbered || number == expected,
        "no label has the number {}: number the classes from 0 or 1 without a gap, or write the names as a JSON list",
        expected);
    names.push_back(without_synset(name));
    ++expected;
  }
  return names;
}

}  // namespace

std::vector<std::string> read_labels(const std::string& path, size_t classes) {
  const std::string text = read_text_file(path);
  std::vector<std::string> labels;
  try {
    labels =
        names_in_order(path.ends_with(".json") || is_structured(trim(text)) ? labels_in_json(Json::parse(as_json(text)))
                                                                            : labels_in_lines(text));
  } catch (const Error& error) {
    rethrow_within(fmt::format("'{}'", path), error);
  }
  // TensorFlow's ImageNet models and label files have one more class, before the others.
  constexpr size_t kImageNet = 1000;
  if (labels.size() == kImageNet && classes == kImageNet + 1) labels.insert(labels.begin(), "background");
  if (labels.size() == kImageNet + 1 && classes == kImageNet &&
      (labels[0].find("background") != std::string::npos || labels[0] == "dummy")) {
    labels.erase(labels.begin());
  }
  require(labels.size() == classes,
          "'{}' has {} labels, but the model has {} classes: give each class a line, with no title or comment", path,
          labels.size(), classes);
  return labels;
}

}  // namespace jumar::cli
