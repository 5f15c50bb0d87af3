#include "ops/example.h"

#include <charconv>
#include <cmath>

#include "base/text.h"
#include "graph/builder.h"
#include "graph/edit.h"
#include "ops/registry.h"

namespace jumar {
namespace {

template <typename T>
std::vector<T> parse_numbers(std::string_view list) {
  std::vector<T> numbers;
  for (const std::string_view word : split(list, ',')) {
    const char* end = word.data() + word.size();
    const auto [stop, error] = std::from_chars(word.data(), end, numbers.emplace_back());
    require(error == std::errc() && stop == end, "'{}' is not a number of the right kind", word);
  }
  return numbers;
}

DataType parse_type(std::string_view word) {
  constexpr std::pair<std::string_view, std::string_view> kPrefixes[] = {
      {"bool", "bool"}, {"bf", "bfloat"}, {"f", "float"}, {"i", "int"}, {"u", "uint"}};
  for (const auto& [brief, full] : kPrefixes) {
    if (!word.starts_with(brief)) continue;
    if (const auto type = data_type_named(std::string(full).append(word.substr(brief.size())))) return *type;
  }
  fail(ErrorKind::invalid, "'{}' is not an element type such as f32 or i64", word);
}

Attribute parse_attribute(std::string_view name, std::string_view text) {
  const bool is_list = text.starts_with('[') && text.ends_with(']');
  if (is_list) text = text.substr(1, text.size() - 2);
  if (!is_list && text.find_first_of("-0123456789") != 0) return {name, std::string(text)};
  require(is_list || text.find(',') == std::string_view::npos, "the list '{}' needs brackets", text);
  if (text.find_first_of(".e") == std::string_view::npos) {
    const Shape numbers = parse_numbers<int64_t>(text);
    return is_list ? Attribute(name, numbers) : Attribute(name, numbers[0]);
  }
  const std::vector<float> numbers = parse_numbers<float>(text);
  return is_list ? Attribute(name, numbers) : Attribute(name, numbers[0]);
}

ValueId parse_input(std::string_view word, Example& example) {
  constexpr std::string_view kConstant = "const:";
  if (word == "_") return kNoValue;
  Builder builder(example.graph);
  const bool constant = word.starts_with(kConstant);
  if (constant) word.remove_prefix(kConstant.size());
  std::optional<DataType> drawn_as;
  if (const size_t arrow = word.find('>'); arrow != std::string_view::npos) {
    drawn_as = parse_type(word.substr(0, arrow));
    word.remove_prefix(arrow + 1);
  }
  const size_t open = word.find_first_of("[{(");
  const size_t close = word.find_first_of("]})");
  require(open < close && close != std::string_view::npos, "'{}' is not a tensor such as f32[2,3]", word);
  const DataType element = parse_type(word.substr(0, open));
  const std::string_view inside = word.substr(open + 1, close - open - 1);

  if (word[open] != '[') {
    const Tensor list = kFloats.contains(element)
                            ? Tensor::of({std::ssize(split(inside, ','))}, parse_numbers<double>(inside), element)
                            : Tensor::list(parse_numbers<int64_t>(inside)).cast(element);
    return builder.constant(word[open] == '(' ? list.reshaped({}) : list);
  }
  std::vector<double> range = {-1, 1};
  if (!kFloats.contains(element)) range = {0, element == DataType::boolean ? 1.0 : 9.0};
  if (close + 1 < word.size()) range = parse_numbers<double>(word.substr(close + 2));
  require(range.size() == 2, "'{}' must end in a range such as ~0,1", word);
  Tensor tensor = random_tensor({drawn_as.value_or(element), parse_numbers<int64_t>(inside)},
                                example.graph.values.size(), range[0], range[1])
                      .cast(element);
  if (constant) return builder.constant(std::move(tensor));
  example.inputs.push_back(tensor);
  return builder.input(fmt::format("x{}", example.graph.inputs.size()), tensor.type());
}

// Adds the node, and gives its outputs.
std::vector<ValueId> parse_node(std::string_view text, std::vector<ValueId> inputs, Example& example) {
  const std::vector<std::string_view> words = split(text, ' ');
  Attributes attributes;
  for (const std::string_view word : std::span(words).subspan(1)) {
    if (const size_t equals = word.find('='); equals != std::string_view::npos) {
      attributes.set(parse_attribute(word.substr(0, equals), word.substr(equals + 1)));
    } else {
      inputs.push_back(parse_input(word, example));
    }
  }
  const int64_t version = attributes.integer("opset", kBuilderOpset);
  const int64_t output_count = attributes.integer("outputs", 1);
  require(0 < output_count && output_count <= 1024, "'outputs' must be from 1 to 1024");
  attributes.erase("opset");
  attributes.erase("outputs");

  Builder builder(example.graph);
  builder.set_name("example");
  std::vector<ValueId> outputs = builder.add_many(words[0], std::move(inputs), output_count, std::move(attributes));
  example.graph.nodes.back().version = static_cast<int>(version);
  return outputs;
}

std::vector<ValueId> parse_chain(std::span<const std::string_view> parts, Example& example) {
  Graph& graph = example.graph;
  std::vector<ValueId> outputs;
  for (const std::string_view part : parts.subspan(1)) {
    outputs = parse_node(part, outputs, example);
    check_operators(graph);
    const auto types = infer_types(graph.nodes.back(), graph.tensors(graph.nodes.back().inputs));
    require(types && outputs.size() == 1, "'{}' must have one output, of known shape", part);
    graph.values[outputs[0]].tensor = Tensor::placeholder(types->front());
  }
  std::vector<Node*> members;
  members.reserve(graph.nodes.size());
  for (Node& node : graph.nodes) members.push_back(&node);
  fuse_into_body(graph, members, std::string(parts[0]));
  graph.nodes.erase(graph.nodes.begin(), graph.nodes.end() - 1);
  return outputs;
}

}  // namespace

Example parse_example(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, '|');
  require(!parts.empty(), "an example starts with an operator's name");
  Example example;
  for (const ValueId id : parts.size() == 1 ? parse_node(parts[0], {}, example) : parse_chain(parts, example)) {
    Builder(example.graph).output(fmt::format("y{}", example.graph.outputs.size()), id);
  }
  return example;
}

Tensor random_tensor(const TensorType& type, uint64_t seed, double lowest, double highest) {
  const bool whole = !kFloats.contains(type.element);
  std::vector<double> values(type.count());
  // SplitMix64, because the standard distributions differ between libraries.
  uint64_t state = seed << 40;
  for (double& value : values) {
    uint64_t bits = state += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    const double unit = static_cast<double>((bits ^ (bits >> 31)) >> 11) * 0x1p-53;
    value = whole ? std::floor(lowest + unit * (highest - lowest + 1)) : lowest + unit * (highest - lowest);
  }
  return Tensor::of(type.shape, values, type.element);
}

}  // namespace jumar
