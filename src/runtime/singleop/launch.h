// Queues a single operator on a stream.
#pragma once

#include <span>

#include "runtime/handle.h"
#include "runtime/memory.h"
#include "runtime/singleop/compiled_op.h"

namespace jumar::runtime {

// One for each operand of the specification, at least. Those of constants and of omitted operands are not looked at.
struct OpBuffers {
  std::vector<Buffer> inputs;
  std::vector<Buffer> outputs;
};

// Checks the buffers and queues the work. Inputs in host memory are copied at once. If the outputs' shapes depend on
// data, the operator's turn puts them in `shapes`, unless that is null: one for each output that is present.
void launch_op(const char* call, std::shared_ptr<const CompiledOp> op, const OpBuffers& buffers, Handle stream,
               const std::shared_ptr<std::vector<Shape>>& shapes = nullptr);

// Makes constants of the short lists of integers in host memory, which are what shapes depend on.
void read_host_lists(singleop::OpSpec& spec, std::span<const Buffer> inputs);

}  // namespace jumar::runtime
