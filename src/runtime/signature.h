// A loaded model's inputs and outputs, as AscendCL presents them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "plan/program.h"

namespace jumar::runtime {

struct ModelPort {
  std::string name;                  // of an output: "node:index:tensor"
  std::vector<std::string> aliases;  // what else a look-up accepts
  TensorType type;
  std::string format;  // as atc's --input_format names it
  // From `type`, kept because every run checks them.
  size_t bytes = 0;
  size_t alignment = 1;
};

// All the inputs, or all the outputs.
struct ModelPorts {
  const char* noun = "";  // "input" or "output"
  std::vector<ModelPort> list;

  // Both fail, saying what the model has.
  const ModelPort& at(size_t index) const;
  size_t index_of(std::string_view name) const;

  std::string describe(size_t index) const;  // "input 0 ('data', float32[1,3,224,224])"
};

struct Signature {
  ModelPorts inputs{"input"};
  ModelPorts outputs{"output"};
};

// Both fail, with the cure, on a shape that is not fixed.
void require_static_inputs(const std::vector<Port>& inputs);
Signature signature_of(const Program& program);

}  // namespace jumar::runtime
