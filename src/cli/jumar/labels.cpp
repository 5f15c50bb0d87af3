#include "labels.h"

#include <algorithm>

#include "analysis/escape.h"
#include "base/error.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "json.h"

namespace jumar::cli {
namespace {

using Lines = std::vector<std::string_view>;

// A blank line is a class without a name only if the count needs it.
Lines lines_of(std::string_view text, size_t classes) {
  const char separator = text.find('\n') != std::string_view::npos ? '\n' : '\r';
  Lines lines;
  for (size_t begin = 0; begin < text.size();) {
    const size_t end = std::min(text.find(separator, begin), text.size());
    lines.push_back(trim(text.substr(begin, end - begin)));
    begin = end + 1;
  }
  while (lines.size() > classes && lines.back().empty()) lines.pop_back();
  if (lines.size() != classes) std::erase(lines, "");
  return lines;
}

std::string_view unquoted(std::string_view text) {
  if (text.ends_with("',") || text.ends_with("\",")) text.remove_suffix(1);
  const bool quoted = text.size() >= 2 && text.front() == text.back() && (text[0] == '\'' || text[0] == '"');
  return quoted ? text.substr(1, text.size() - 2) : text;
}

// "0 tench", "0: tench" or "0,tench", if all lines count up from `first` like that.
Lines without_numbers(const Lines& lines, size_t first) {
  Lines names;
  for (const std::string_view line : lines) {
    const std::string number = std::to_string(first + names.size());
    const size_t end = line.find_first_of(" \t:,");
    if (end == std::string_view::npos || line.substr(0, end) != number) return lines;
    names.push_back(trim(line.substr(end + 1)));
  }
  return names;
}

// "n01440764 tench"
std::string_view without_synset(std::string_view line) {
  constexpr size_t kLength = 9;
  const bool has_synset =
      line.size() > kLength + 1 && line[0] == 'n' && line.find_first_not_of("0123456789", 1) == kLength;
  return has_synset ? trim(line.substr(kLength + 1)) : line;
}

std::vector<std::string> parse_labels(std::string_view text, size_t classes) {
  if (auto listed = json_list_of_texts(text, "id2label")) return *listed;
  // A Python dictionary has one entry a line.
  if (const std::string_view body = trim(text); body.starts_with('{') && body.ends_with('}')) {
    text = trim(body.substr(1, body.size() - 2));
  }
  std::vector<std::string> labels;
  for (const std::string_view line : without_numbers(without_numbers(lines_of(text, classes), 1), 0)) {
    labels.emplace_back(without_synset(unquoted(line)));
  }
  return labels;
}

}  // namespace

std::vector<std::string> read_labels(const std::string& path, size_t classes) {
  const std::string text = read_text_file(path);
  if (const size_t end = analysis::utf8_length(text); end < text.size()) {
    log(LogLevel::warning, "{}:{}: this is not UTF-8, so labels may show wrongly: save the file as UTF-8", path,
        1 + std::ranges::count(std::string_view(text).substr(0, end), '\n'));
  }
  std::vector<std::string> labels = parse_labels(text, classes);
  // TensorFlow's ImageNet models and label files have one more class, before the others.
  constexpr size_t kImageNet = 1000;
  if (labels.size() == kImageNet && classes == kImageNet + 1) labels.insert(labels.begin(), "background");
  if (labels.size() == kImageNet + 1 && classes == kImageNet &&
      (labels[0].find("background") != std::string::npos || labels[0] == "dummy")) {
    labels.erase(labels.begin());
  }
  if (labels.size() != classes && path.ends_with(".json")) {
    try {
      Json::parse(text);  // which says where it is damaged, if it is
    } catch (const Error& error) {
      rethrow_within(fmt::format("'{}'", path), error);
    }
  }
  require(labels.size() == classes, "'{}' has {} labels, but the model has {} classes", path, labels.size(), classes);
  return labels;
}

}  // namespace jumar::cli
