// Element-wise functions on contiguous arrays, in two tables: a new function is one more row.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "base/data_type.h"

namespace jumar::kernels {

// The output may be one of the inputs, if their elements are equally wide.
struct MapArguments {
  const void* inputs[3];
  void* output;
  int64_t count;
  float alpha;
  float beta;
};

using MapFunction = void (*)(const MapArguments& arguments);

struct MapRow {
  std::string_view name;  // the ONNX operator's, where there is one
  DataType input;         // of the last input
  DataType output;
  MapFunction function;
};

// From float32 to float32.
struct FloatMaps {
  std::span<const MapRow> rows;
};

// Integer arithmetic, comparisons, logic, Where and Cast.
struct ExactMaps {
  std::span<const MapRow> rows;
};

}  // namespace jumar::kernels
