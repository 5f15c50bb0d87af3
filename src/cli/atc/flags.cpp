#include "flags.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <numeric>

#include "base/text.h"

namespace jumar::atc {
namespace {

// Typographic ones come with commands that are pasted from web pages.
constexpr std::string_view kQuotes[] = {"\"", "'", "“", "”", "‘", "’"};

// Flags of Huawei's atc that this one lacks. To call them unknown would send people looking for a typing error.
constexpr std::string_view kUnsupportedFlags =
    "insert_op_conf singleop mode om json dynamic_batch_size dynamic_image_size dynamic_dims input_shape_range "
    "save_original_model check_report precision_mode_v2 op_select_implmode enable_small_channel host_env_os "
    "host_env_cpu";

constexpr std::pair<std::string_view, DataType> kOutputTypes[] = {
    {"FP32", DataType::float32}, {"FP16", DataType::float16}, {"UINT8", DataType::uint8}, {"INT8", DataType::int8}};

std::string_view unquote(std::string_view text) {
  text = trim(text);
  const auto* opening = std::ranges::find_if(kQuotes, [&](std::string_view quote) { return text.starts_with(quote); });
  if (opening == std::end(kQuotes)) return text;
  const std::string_view rest = text.substr(opening->size());
  const auto* closing = std::ranges::find_if(kQuotes, [&](std::string_view quote) { return rest.ends_with(quote); });
  return closing == std::end(kQuotes) ? text : trim(rest.substr(0, rest.size() - closing->size()));
}

bool is_flag(std::string_view word) {
  return word.starts_with("--") ||
         (word.size() > 1 && word[0] == '-' && std::isalpha(static_cast<unsigned char>(word[1])) != 0);
}

bool continues_list(std::string_view flag, std::string_view value, std::string_view word) {
  constexpr std::string_view kSeparators = ",:;";
  return flag == "input_shape" &&
         (kSeparators.find(value.back()) != std::string_view::npos || word.find_first_of(kSeparators) == 0);
}

size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

void check_is_known(std::string_view flag, std::span<const std::string> known) {
  if (std::ranges::count(known, flag) > 0) return;
  require(std::ranges::count(split(kUnsupportedFlags, ' '), flag) == 0,
          "--{} is a flag of Huawei's atc that this version of Jumar does not support", flag);
  const auto distance = [&](const std::string& name) { return edit_distance(flag, name); };
  const std::string& closest = *std::ranges::min_element(known, {}, distance);
  const bool is_close = distance(closest) <= std::max<size_t>(2, flag.size() / 3) || closest.starts_with(flag);
  fail(ErrorKind::invalid, "unknown flag --{}{}", flag, is_close ? ". Did you mean --" + closest + "?" : "");
}

int64_t parse_dimension(std::string_view text, std::string_view entry) {
  int64_t dim = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), dim);
  require(error == std::errc() && end == text.data() + text.size() && (dim > 0 || dim == kUnknownDim),
          "--input_shape has '{}' in '{}', but a dimension is a positive number, or -1 if it varies", text, entry);
  return dim;
}

}  // namespace

std::vector<std::string> normalize_arguments(std::span<const std::string> arguments,
                                             std::span<const std::string> known) {
  std::vector<std::string> result;
  for (size_t next = 0; next < arguments.size();) {
    const std::string_view word = trim(arguments[next++]);
    if (!is_flag(word)) {
      require(word.empty(), "'{}' belongs to no flag. Put a value with spaces in quotes", word);
      continue;
    }
    const std::string_view body = word.substr(word.starts_with("--") ? 2 : 1);
    size_t equals = body.find('=');
    const std::string_view flag = trim(body.substr(0, equals));
    std::string value(equals == std::string_view::npos ? "" : trim(body.substr(equals + 1)));
    for (; next < arguments.size() && !is_flag(trim(arguments[next])); ++next) {
      std::string_view piece = trim(arguments[next]);
      if (!value.empty() && !continues_list(flag, value, piece)) break;
      if (equals == std::string_view::npos && piece.starts_with('=')) {
        piece.remove_prefix(1);
        equals = 0;
      }
      value += piece;
    }
    if (flag == "h" || flag == "help" || flag == "version") {
      result.emplace_back(flag == "version" ? "--version" : "--help");
      continue;
    }
    check_is_known(flag, known);
    require(!value.empty() || equals != std::string_view::npos, "--{} needs a value", flag);
    // Scripts pass --flag="" for the default.
    if (!unquote(value).empty()) result.push_back(fmt::format("--{}={}", flag, unquote(value)));
  }
  return result;
}

Framework parse_framework(std::string_view text) {
  if (text == "0") return Framework::caffe;
  if (text == "5") return Framework::onnx;
  require(text != "1",
          "--framework=1 (MindSpore) is not supported. Export the model with mindspore.export(..., "
          "file_format=\"ONNX\") and use --framework=5");
  require(text != "3",
          "--framework=3 (TensorFlow) is not supported. Convert the model to ONNX with 'python -m tf2onnx.convert' and "
          "use --framework=5");
  fail(ErrorKind::invalid, "--framework is '{}', but must be 0 (Caffe) or 5 (ONNX)", text);
}

std::vector<std::string> parse_names(std::string_view text) {
  std::vector<std::string> names;
  for (const std::string_view name : split(text, ';')) names.emplace_back(unquote(name));
  return names;
}

InputShapes parse_input_shapes(std::string_view text) {
  InputShapes shapes;
  for (const std::string& entry : parse_names(text)) {
    const size_t colon = entry.rfind(':');  // a name may hold colons too
    require(colon != std::string::npos && colon > 0,
            "--input_shape has '{}', but must be written as \"name:1,3,224,224;other:1,8\"", entry);
    Shape shape;
    for (const std::string_view dim : split(std::string_view(entry).substr(colon + 1), ',')) {
      shape.push_back(parse_dimension(dim, entry));
    }
    const std::string name(unquote(std::string_view(entry).substr(0, colon)));
    require(shapes.emplace(name, std::move(shape)).second, "--input_shape names '{}' twice", name);
  }
  return shapes;
}

std::vector<OutputType> parse_output_types(std::string_view text) {
  std::vector<OutputType> types;
  for (const std::string& entry : parse_names(text)) {
    const size_t colon = entry.rfind(':');
    std::string name(trim(std::string_view(entry).substr(colon + 1)));
    for (char& letter : name) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    const auto* found = std::ranges::find_if(kOutputTypes, [&](const auto& type) { return type.first == name; });
    require(found != std::end(kOutputTypes),
            "--output_type has '{}', but must be FP32, FP16, UINT8 or INT8, alone or as \"node:0:FP16\"", entry);
    types.push_back({std::string(colon == std::string::npos ? "" : trim({entry.data(), colon})), found->second});
  }
  return types;
}

}  // namespace jumar::atc
