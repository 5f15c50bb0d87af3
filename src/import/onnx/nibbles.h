// ONNX's int4 and uint4. Jumar has no such types, but a weight that is only ever dequantised means the same as int8.
#pragma once

#include <string>
#include <unordered_set>

namespace jumar::onnx {

class GraphProto;
class TensorProto;
class TensorReader;

// The names of the graph's 4-bit weights that only DequantizeLinear and GatherBlockQuantized read.
std::unordered_set<std::string> only_dequantized_nibbles(const GraphProto& graph);
// Makes it an int8 tensor.
void widen_nibbles(TensorProto& weight, TensorReader& reader);

}  // namespace jumar::onnx
