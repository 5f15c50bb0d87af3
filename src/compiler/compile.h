// From a model file to the simplified graph that a .om file holds: what atc does, as a library.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "graph/graph.h"

namespace jumar {

// By input name, with kUnknownDim for a dimension that stays variable.
using InputShapes = std::map<std::string, Shape>;

enum class Framework : uint8_t { caffe, onnx };

struct OutputType {
  std::string output;  // "node:index" or a tensor's name; empty for every floating-point output
  DataType element = DataType::float32;
};

struct CompileOptions {
  std::string model;
  std::string weight;  // Caffe's; by default the .caffemodel with the name of `model`
  Framework framework = Framework::onnx;
  InputShapes input_shapes;
  std::string input_format;  // by default NCHW for a picture-like input and ND for any other
  std::vector<std::string> input_fp16_nodes;
  std::vector<std::string> out_nodes;  // "node:index" or tensor names
  std::vector<OutputType> output_types;
};

Graph compile(const CompileOptions& options);

// Reads a .om file, or compiles a .onnx or .prototxt file with the default options.
Graph load_model(const std::string& path, const InputShapes& input_shapes = {});

}  // namespace jumar
