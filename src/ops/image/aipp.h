// AIPP as operators, which atc puts between an input of bytes and the model. Both give float32 [N, H, W, C].
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "ops/image/aipp_settings.h"
#include "ops/operator.h"

namespace jumar {

// Takes pictures in the shape of their format, and has its settings as attributes.
inline constexpr std::string_view kStaticAipp = "jumar.Aipp";
// Takes bytes, of shape [N, ...], and a table of settings. The attribute `size` is the output's [H, W]; without it, the
// input is [N, H, W, 4].
inline constexpr std::string_view kDynamicAipp = "jumar.DynamicAipp";

inline bool is_aipp(const Node& node) { return node.op == kStaticAipp || node.op == kDynamicAipp; }

// With the source's size, from the shape of the node's input.
AippSettings static_aipp_settings(const Attributes& attributes, const Shape& input);

// What AIPP does to one of a model's inputs.
struct InputAipp {
  Node node;
  std::optional<size_t> table_input;  // for dynamic AIPP: the index of the input that holds the settings
  bool model_takes_channels_last = false;

  // [N, H, W, C] after AIPP, for the input with this concrete shape. It allocates nothing for dynamic AIPP.
  std::array<int64_t, 4> output_shape(const Shape& input) const;
  // The input as a picture: with static AIPP, [N, H, W, C] whatever the format stores. Unknown dimensions stay so.
  Shape picture_shape(const Shape& input) const;
};

// For each of the graph's inputs.
std::vector<std::optional<InputAipp>> input_aipps(const Graph& graph);

}  // namespace jumar
