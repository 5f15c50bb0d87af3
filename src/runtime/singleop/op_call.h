// What AscendCL's calls for single operators do, in terms of a program's descriptions and buffers.
#pragma once

#include <string>
#include <vector>

#include "runtime/singleop/catalog.h"
#include "runtime/singleop/launch.h"
#include "runtime/tensor_desc.h"

namespace jumar::runtime {

// An aclopAttr.
struct OpAttributes {
  static constexpr const char* kNoun = "set of attributes";

  Attributes values;
};

// An aclopHandle. It keeps its operator, whatever the cache drops.
struct OpHandle {
  static constexpr const char* kNoun = "operator handle";

  std::shared_ptr<const CompiledOp> op;
};

// An operator as a program describes it, for the length of one call.
struct OpCall {
  std::string op;
  std::vector<TensorDesc*> inputs;
  std::vector<TensorDesc*> outputs;
  Attributes attributes;
  Match match = Match::exact;
};

struct ExecuteOptions {
  bool compiles = false;  // whether a chip would compile it too, and so needs no file
  // Gives outputs with unknown dimensions their shapes, and also those whose shapes depend on the input's data. Where
  // that takes a run, the call waits for the stream.
  bool updates_outputs = false;
};

void execute_op(const char* function, const OpCall& call, const OpBuffers& buffers, Handle stream,
                ExecuteOptions options = {});
// Shapes may be unknown.
void compile_op_ahead(const OpCall& call);
Handle create_op_handle(const OpCall& call);
// Writes the outputs' descriptions. An input's buffer is host memory, and may be null.
void infer_op_outputs(const OpCall& call, std::span<const Buffer> inputs);

}  // namespace jumar::runtime
