#include "compiler/singleop/op_list.h"

#include <algorithm>
#include <filesystem>

#include "base/file.h"
#include "base/json_library.h"
#include "compiler/singleop/ascend_codes.h"
#include "compiler/singleop/lower.h"
#include "graph/builder.h"

namespace jumar::singleop {
namespace {

using nlohmann::json;
using Ranges = std::vector<std::array<int64_t, 2>>;

constexpr size_t kLongestFileName = 128;
// A list nests six deep.
constexpr int kDeepestNesting = 16;

void require_keys(const json& object, std::initializer_list<std::string_view> known) {
  require(object.is_object(), "it must be a JSON object");
  for (auto entry = object.begin(); entry != object.end(); ++entry) {
    require(std::ranges::count(known, entry.key()) != 0, "the key '{}' is not supported", entry.key());
  }
}

const json& member(const json& object, const char* key) {
  require(object.contains(key), "'{}' is missing", key);
  return object[key];
}

// Each reads a value strictly, where the library would convert 1.5 to 1. `key` names it in messages.
int64_t integer_in(const json& value, const char* key) {
  require(value.is_number_integer(), "'{}' has {} in place of an integer", key, value.dump());
  return value.get<int64_t>();
}

int64_t truth_in(const json& value, const char* key) {
  require(value.is_boolean(), "'{}' has {} in place of true or false", key, value.dump());
  return value.get<bool>() ? 1 : 0;
}

double number_in(const json& value, const char* key) {
  require(value.is_number(), "'{}' has {} in place of a number", key, value.dump());
  return value.get<double>();
}

float float_in(const json& value, const char* key) { return static_cast<float>(number_in(value, key)); }

std::string text_in(const json& value, const char* key) {
  require(value.is_string(), "'{}' has {} in place of a string", key, value.dump());
  return value.get<std::string>();
}

template <typename Item>
std::vector<Item> list_in(const json& value, const char* key, Item (*item_in)(const json&, const char*)) {
  require(value.is_array(), "'{}' has {} in place of a list", key, value.dump());
  std::vector<Item> items;
  items.reserve(value.size());
  for (const json& item : value) items.push_back(item_in(item, key));
  return items;
}

Shape integers_in(const json& value, const char* key) { return list_in(value, key, integer_in); }

std::string with_case(std::string text, int (*convert)(int)) {
  for (char& letter : text) letter = static_cast<char>(convert(static_cast<unsigned char>(letter)));
  return text;
}

// By a name such as "float16", "half" or "DT_FLOAT16", or by Ascend's number.
DataType element_in(const json& value, const char* key) {
  if (value.is_number_integer()) return ascend_type(value.get<int64_t>());
  std::string name = with_case(text_in(value, key), tolower);
  if (name.starts_with("dt_")) name.erase(0, 3);
  if (name == "undefined") return DataType::undefined;
  if (name == "float" || name == "fp32") return DataType::float32;
  if (name == "half" || name == "fp16") return DataType::float16;
  if (name == "bf16") return DataType::bfloat16;
  if (name == "double") return DataType::float64;
  if (const std::optional<DataType> type = data_type_named(name)) return *type;
  fail(ErrorKind::unsupported, "the type {} is not supported. Use one of: {}", value.dump(),
       jumar::to_string(kAnyType));
}

std::string format_in(const json& value, const char* key) {
  std::string name = with_case(text_in(value, key), toupper);
  if (name == "RESERVED") return "UNDEFINED";
  require(find_format_code(name).has_value(), "the format {} is not supported. Use NCHW, NHWC or ND", value.dump());
  return name;
}

Tensor constant_in(const json& value, const OperandSpec& operand) {
  require(operand.present() && operand.is_concrete(), "a constant needs a type and a known shape");
  const char* key = "const_value";
  require(value.is_array() && std::ssize(value) == operand.type().count(), "'{}' must be a list of {} values", key,
          operand.type().count());
  if (kFloats.contains(operand.element))
    return Tensor::of(*operand.shape, list_in(value, key, number_in), operand.element);
  const bool has_truths = !value.empty() && value[0].is_boolean();
  return Tensor::of(*operand.shape, list_in(value, key, has_truths ? truth_in : integer_in), operand.element);
}

// The list has a range for each unknown dimension, or for each dimension.
Ranges ranges_in(const json& value, const OperandSpec& operand) {
  const std::vector<Shape> given = list_in(value, "shape_range", integers_in);
  if (given.empty()) return {};
  const Shape shape = operand.shape.value_or(Shape());
  const bool has_all = given.size() == shape.size();
  require(has_all || std::ssize(given) == std::ranges::count(shape, kUnknownDim),
          "'shape_range' must have a range for each -1 in the shape");
  Ranges ranges(shape.size(), {0, kUnknownDim});
  for (size_t axis = 0, next = 0; axis < shape.size(); ++axis) {
    if (!has_all && shape[axis] != kUnknownDim) continue;
    const Shape& range = given[next++];
    require(range.size() == 2 && (range[1] == kUnknownDim || range[0] <= range[1]), "{} is not a range of sizes",
            range);
    ranges[axis] = {range[0], range[1]};
  }
  return ranges;
}

OperandSpec operand_in(const json& entry, Ranges& ranges) {
  require_keys(entry, {"name", "type", "format", "shape", "shape_range", "origin_format", "origin_shape", "is_const",
                       "const_value", "dynamic_input", "dynamic_output", "param_type"});
  OperandSpec operand{.element = element_in(member(entry, "type"), "type"),
                      .shape = shape_from_dims(integers_in(member(entry, "shape"), "shape")),
                      .format = format_in(member(entry, "format"), "format")};
  Shape smallest = operand.shape.value_or(Shape());
  std::ranges::replace(smallest, kUnknownDim, 1);
  Tensor::placeholder({DataType::uint8, smallest});  // refuses a negative or absurd shape
  if (entry.contains("shape_range")) ranges = ranges_in(entry["shape_range"], operand);
  if (entry.contains("is_const") && truth_in(entry["is_const"], "is_const") != 0) {
    operand.constant = constant_in(member(entry, "const_value"), operand);
  }
  return operand;
}

Attribute attribute_in(const json& entry) {
  require_keys(entry, {"name", "type", "value"});
  const std::string name = text_in(member(entry, "name"), "name");
  const std::string type = text_in(member(entry, "type"), "type");
  const json& value = member(entry, "value");
  const char* key = name.c_str();
  if (type == "bool") return {name, truth_in(value, key)};
  if (type == "int") return {name, integer_in(value, key)};
  if (type == "float") return {name, float_in(value, key)};
  if (type == "string") return {name, text_in(value, key)};
  if (type == "list_bool") return {name, list_in(value, key, truth_in)};
  if (type == "list_int") return {name, integers_in(value, key)};
  if (type == "list_float") return {name, list_in(value, key, float_in)};
  if (type == "list_string") return {name, list_in(value, key, text_in)};
  if (type == "list_list_int") return rows_attribute(name, list_in(value, key, integers_in));
  if (type == "data_type") return type_attribute(name, element_in(value, key));
  fail(ErrorKind::invalid,
       "the type '{}' is none of bool, int, float, string, list_bool, list_int, list_float, list_string, list_list_int "
       "and data_type",
       type);
}

void for_each_in(const json& entry, const char* key, const std::function<void(const json&)>& read) {
  if (!entry.contains(key)) return;
  require(entry[key].is_array(), "'{}' must be a list", key);
  for (size_t index = 0; index < entry[key].size(); ++index) {
    try {
      read(entry[key][index]);
    } catch (const Error& error) {
      rethrow_within(fmt::format("{}[{}]", key, index), error);
    }
  }
}

ListedOp listed_op_in(const json& entry) {
  require_keys(entry, {"op", "name", "input_desc", "output_desc", "attr", "compile_flag"});
  ListedOp listed{.spec = {.op = text_in(member(entry, "op"), "op")}};
  OpSpec& spec = listed.spec;
  Ranges output_ranges;  // they follow from the inputs'
  for_each_in(entry, "input_desc",
              [&](const json& item) { spec.inputs.push_back(operand_in(item, listed.input_ranges.emplace_back())); });
  for_each_in(entry, "output_desc", [&](const json& item) { spec.outputs.push_back(operand_in(item, output_ranges)); });
  for_each_in(entry, "attr", [&](const json& item) { spec.attributes.set(attribute_in(item)); });
  spec.drop_omitted_ends();
  return listed;
}

// Without the shapes or values to lower it, the graph is one node that nothing runs, named after the operator.
Graph graph_of(const OpSpec& spec) {
  if (missing_values(spec).empty() && spec.has_concrete_inputs()) return lower(spec);
  Graph graph{.name = spec.op};
  Builder builder(graph);
  builder.set_name(spec.op);
  builder.output("output0", builder.add("ascend." + spec.op, {}));
  return graph;
}

// As Huawei's atc names it: the place in the list, the operator, and each operand's type, format and shape in numbers.
std::string file_name_of(const OpSpec& spec, size_t index) {
  std::string name = fmt::format("{}_{}", index, spec.op);
  for (const auto* operands : {&spec.inputs, &spec.outputs}) {
    for (const OperandSpec& operand : *operands) {
      name += fmt::format("_{}_{}", ascend_code_of(operand.element), *find_format_code(operand.format));
      for (const int64_t size : operand.shape.value_or(Shape{-2})) name += fmt::format("_{}", size);
    }
  }
  std::ranges::replace(name, '/', '_');
  return name.substr(0, kLongestFileName) + ".om";
}

struct OpFile {
  std::string name;
  Graph graph;
  std::string entry;
};

std::vector<OpFile> compile_entries(const std::string& text) {
  const json list = parse_json(text, kDeepestNesting);
  require(list.is_array() && !list.empty(), "it must hold a list of operators, such as [{{\"op\": \"Add\", ...}}]");
  std::vector<OpFile> files;
  std::string faults;
  ErrorKind kind = ErrorKind::invalid;
  for (size_t index = 0; index < list.size(); ++index) {
    try {
      const OpSpec spec = listed_op_in(list[index]).spec;
      Graph graph = graph_of(spec);
      files.push_back({file_name_of(spec, index), std::move(graph), list[index].dump()});
    } catch (const Error& error) {
      kind = error.kind();
      faults += fmt::format("\n  entry {}: {}", index, error.what());
    }
  }
  if (!faults.empty()) fail(kind, "it has operators that cannot be compiled:{}", faults);
  return files;
}

}  // namespace

std::vector<std::string> compile_op_list(const std::string& json_path, const std::string& folder, const OmInfo& info) {
  const std::string text = read_text_file(json_path);
  std::vector<OpFile> files;
  try {
    files = compile_entries(text);
  } catch (const Error& error) {
    rethrow_within(fmt::format("'{}'", json_path), error);
  }
  make_folder(folder);

  std::vector<std::string> paths;
  paths.reserve(files.size());
  OmInfo file_info = info;
  for (const OpFile& file : files) {
    file_info.single_op = file.entry;
    write_om(file.graph, paths.emplace_back(std::filesystem::path(folder) / file.name), file_info);
  }
  return paths;
}

ListedOp parse_listed_op(const std::string& json) { return listed_op_in(parse_json(json, kDeepestNesting)); }

}  // namespace jumar::singleop
