#include "compiler/singleop/spec.h"

#include <algorithm>

#include "base/text.h"

namespace jumar::singleop {
namespace {

// Every part of variable length follows its length, so that no two sequences of parts give the same bytes.
class KeyWriter {
 public:
  std::string take() { return std::move(key_); }

  void add(int64_t value) { key_.append(reinterpret_cast<const char*>(&value), sizeof value); }
  void add(float value) { add_bytes(&value, sizeof value); }
  void add(const std::string& text) { add_bytes(text.data(), text.size()); }
  void add(const std::shared_ptr<const Graph>& /*graph*/) {}  // a single operator has none

  template <typename Item>
  void add(const std::vector<Item>& items) {
    add(std::ssize(items));
    for (const Item& item : items) add(item);
  }

  void add(const Tensor& tensor) {
    key_ += static_cast<char>(tensor.element());
    if (!tensor.present()) return;
    add(tensor.shape());
    add_bytes(tensor.data(), tensor.bytes());
  }

  void add(const OperandSpec& operand) {
    key_ += static_cast<char>(operand.element);
    key_ += static_cast<char>(operand.shape.has_value());
    key_ += static_cast<char>(operand.on_host);
    if (operand.shape) add(*operand.shape);
    add(operand.format);
    add(operand.constant);
  }

  void add(const Attribute& attribute) {
    add(attribute.name);
    key_ += static_cast<char>(attribute.content.index());
    std::visit([&](const auto& content) { add(content); }, attribute.content);
  }

 private:
  void add_bytes(const void* data, size_t size) {
    add(static_cast<int64_t>(size));
    if (size != 0) key_.append(static_cast<const char*>(data), size);
  }

  std::string key_;
};

std::string list_operands(const std::vector<OperandSpec>& operands) {
  std::vector<std::string> texts(operands.size());
  std::ranges::transform(operands, texts.begin(), [](const OperandSpec& operand) { return to_string(operand); });
  return join(texts, ", ");
}

}  // namespace

bool OperandSpec::is_concrete() const { return shape && std::ranges::count(*shape, kUnknownDim) == 0; }

std::optional<Shape> shape_from_dims(const Shape& dims) {
  if (dims.size() == 1 && dims[0] == -2) return std::nullopt;
  return dims;
}

void OpSpec::drop_omitted_ends() {
  while (!inputs.empty() && !inputs.back().present()) inputs.pop_back();
  while (!outputs.empty() && !outputs.back().present()) outputs.pop_back();
}

bool OpSpec::has_concrete_inputs() const {
  return std::ranges::all_of(inputs, [](const OperandSpec& input) { return !input.present() || input.is_concrete(); });
}

Attribute type_attribute(std::string_view name, DataType type) {
  require(type != DataType::undefined, "attribute '{}' cannot be the undefined type", name);
  return {name, Tensor(TensorType{type, {0}})};
}

std::optional<DataType> type_in(const Attribute& attribute) {
  const auto* tensor = std::get_if<Tensor>(&attribute.content);
  if (tensor == nullptr || tensor->shape() != Shape{0}) return std::nullopt;
  return tensor->element();
}

Attribute rows_attribute(std::string_view name, const std::vector<Shape>& rows) {
  Shape values;
  bool is_matrix = true;
  for (const Shape& row : rows) {
    values.insert(values.end(), row.begin(), row.end());
    is_matrix = is_matrix && row.size() == rows[0].size();
  }
  const Shape matrix{std::ssize(rows), rows.empty() ? 0 : std::ssize(rows[0])};
  return {name, is_matrix ? Tensor::of(matrix, values) : Tensor::list(values)};
}

std::string key_of(const OpSpec& spec) {
  KeyWriter key;
  key.add(spec.op);
  key.add(spec.inputs);
  key.add(spec.outputs);
  for (const Attribute& attribute : spec.attributes) key.add(attribute);
  return key.take();
}

std::string key_of(const Attribute& attribute) {
  KeyWriter key;
  key.add(attribute);
  return key.take();
}

std::string to_string(const OperandSpec& operand) {
  if (!operand.present()) return "none";
  const std::string type =
      jumar::to_string(operand.element) + (operand.shape ? jumar::to_string(*operand.shape) : "[-2]");
  return operand.format == "ND" ? type : type + " " + operand.format;
}

std::string to_string(const OpSpec& spec) {
  return fmt::format("{}({}) -> {}", spec.op, list_operands(spec.inputs), list_operands(spec.outputs));
}

}  // namespace jumar::singleop
