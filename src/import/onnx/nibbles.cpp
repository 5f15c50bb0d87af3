#include "import/onnx/nibbles.h"

#include "base/memory.h"
#include "import/onnx/fields.h"
#include "import/onnx/onnx.pb.h"
#include "import/onnx/tensor_reader.h"

namespace jumar::onnx {
namespace {

constexpr int kUnsignedNibbles = 21;
constexpr int kSignedNibbles = 22;

bool has_nibbles(const TensorProto& weight) {
  return weight.data_type() == kUnsignedNibbles || weight.data_type() == kSignedNibbles;
}

// Protobuf has bounded the nesting.
void erase_other_uses(const GraphProto& graph, std::unordered_set<std::string>& names) {
  for (const ValueInfoProto& output : graph.output()) names.erase(output.name());
  for (const NodeProto& node : graph.node()) {
    const std::string op = operator_name(node);
    if (op != "DequantizeLinear" && op != "com.microsoft.DequantizeLinear" &&
        op != "com.microsoft.GatherBlockQuantized") {
      for (const std::string& input : node.input()) names.erase(input);
    }
    for (const AttributeProto& attribute : node.attribute()) {
      if (attribute.has_g()) erase_other_uses(attribute.g(), names);
    }
  }
}

}  // namespace

std::unordered_set<std::string> only_dequantized_nibbles(const GraphProto& graph) {
  std::unordered_set<std::string> names;
  for (const TensorProto& weight : graph.initializer()) {
    if (has_nibbles(weight)) names.insert(weight.name());
  }
  if (!names.empty()) erase_other_uses(graph, names);
  return names;
}

void widen_nibbles(TensorProto& weight, TensorReader& reader) {
  if (!has_nibbles(weight)) return;  // it only shares its name with one
  const int64_t count = element_count(Shape(weight.dims().begin(), weight.dims().end()));
  TensorProto pairs = weight;
  pairs.set_data_type(static_cast<int>(DataType::uint8));
  pairs.clear_dims();
  pairs.add_dims((count + 1) / 2);
  const Tensor bytes = reader.read(pairs);
  const int sign = weight.data_type() == kSignedNibbles ? 8 : 0;
  require_room(count);
  std::string widened(count, 0);
  for (int64_t i = 0; i < count; ++i) {
    widened[i] = static_cast<char>(((static_cast<int>(bytes.data()[i / 2]) >> i % 2 * 4 & 15) ^ sign) - sign);
  }
  weight.set_data_type(static_cast<int>(DataType::int8));
  weight.clear_data_location();
  weight.set_raw_data(std::move(widened));
}

}  // namespace jumar::onnx
