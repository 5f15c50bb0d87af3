// Loaded models, by id. Any number of threads may load, run and unload at once.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "plan/program.h"
#include "runtime/handle.h"
#include "runtime/memory.h"
#include "runtime/signature.h"

namespace jumar::runtime {

// Counted up from 1 and never used again, so that a stale id is an error.
using ModelId = uint32_t;

struct Dataset {
  static constexpr const char* kNoun = "dataset";

  std::vector<Handle> buffers;  // of Handles<Buffer>
};

// The caller's memory for a model. Where an address is null, the runtime allocates.
struct ModelMemory {
  Buffer work;
  Buffer weights;
};

// What ModelMemory must hold. Never 0, since programs allocate whatever this says.
MemoryNeeds measure_model(Graph graph);

ModelId load_model(Graph graph, const ModelMemory& memory);
// Returns once no run uses the model or the caller's memory.
void unload_model(ModelId id);

std::shared_ptr<const Signature> model_signature(ModelId id);

// Checks the buffers and runs the model. It allocates nothing, unless an input shares memory with an output or the
// model has hundreds of them.
void execute_model(ModelId id, const Dataset& inputs, const Dataset& outputs);

}  // namespace jumar::runtime
