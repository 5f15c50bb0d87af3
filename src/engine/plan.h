// A model that is bound to one set of input shapes: kernels, tiles and offsets. Many threads may run one at once.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.h"
#include "ops/registry.h"

namespace jumar {

struct MemoryNeeds {
  size_t weight_bytes = 0;
  size_t work_bytes = 0;  // for each run in progress
};

struct StepInfo {
  std::string op;
  std::vector<std::string> nodes;  // the model's nodes behind this step
  std::string kernel;
  std::string tier;                   // a Tier, or "dynamic" if shapes depend on data
  std::string note;                   // what the kernel chose
  std::vector<std::string> declined;  // "kernel: reason" for each that was asked first
  TensorTypes inputs;                 // of undefined element type where omitted or unknown
  TensorTypes outputs;
  Cost cost;
  std::string problem;  // its key in the tuning bank, if EngineOptions::tuning is given and kernels compete for it

  static constexpr int kNoStep = -1;
  std::vector<int> producers;  // for each input, the last step that writes it
  std::string unfused;         // what kept an element-wise step out of the product before it
  Attributes attributes;       // without tensors and subgraphs
};

// A part of the arena, and the steps from its first use to its last. It holds a step's scratch memory, or a value and
// those that are views of it or overwrite it.
struct ArenaBlock {
  size_t offset = 0;
  size_t bytes = 0;
  size_t first_step = 0;
  size_t last_step = 0;
  bool is_scratch = false;
};

class Plan {
 public:
  struct Parts;
  explicit Plan(std::unique_ptr<Parts> parts);
  ~Plan();

  const TensorTypes& input_types() const;
  // Nothing for an output whose shape depends on the data.
  const std::vector<std::optional<TensorType>>& output_types() const;
  bool has_static_outputs() const;
  // Described on the first request. What follows a shape that depends on data is one last step, `stage`.
  const std::vector<StepInfo>& steps() const;
  MemoryNeeds memory() const;
  // Whether the output is the input, a cache of four axes, with more appended along the third. If the two are of one
  // size and in one buffer, nothing is copied.
  bool appends(size_t input, size_t output) const;
  const Parts& parts() const { return *parts_; }

  // Reads and writes the caller's buffers, which must have the sizes of the types above. It needs static outputs, and
  // allocates nothing after the first run. If `step_seconds` is not empty, it gets the time of each of steps().
  void execute(std::span<const void* const> inputs, std::span<void* const> outputs,
               std::span<double> step_seconds = {}) const;
  // For any outputs. The results own their data.
  std::vector<Tensor> run(std::span<const Tensor> inputs, std::span<double> step_seconds = {}) const;
  // A buffer that holds an input and the output that appends() to it. Each is the start of its third axis.
  struct Cache {
    size_t input;
    Tensor buffer;
  };
  // The tensors for such an input and output have only their types.
  std::vector<Tensor> run_with_caches(std::span<const Tensor> inputs, std::span<const Cache> caches,
                                      std::span<double> step_seconds = {}) const;

 private:
  std::unique_ptr<Parts> parts_;
};

}  // namespace jumar
