// From the command line to a model that is ready to run, and to its inputs.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "commands.h"
#include "compiler/compile.h"
#include "plan/program.h"

namespace jumar::cli {

CompiledModel open_model(const ModelOptions& options);
// The graph for `inputs`, of which any may be absent. A model with gears is fixed to the first gear that fits.
Graph choose_shapes(CompiledModel model, std::span<const Tensor> inputs = {});
inline Graph load_graph(const ModelOptions& options) { return choose_shapes(open_model(options)); }

class LoadedModel {
 public:
  LoadedModel(Graph graph, const ModelOptions& options);

  const Program& program() const { return program_; }
  ThreadPool& pool() const { return own_pool_ ? *own_pool_ : ThreadPool::shared(); }

 private:
  std::unique_ptr<ThreadPool> own_pool_;
  Program program_;
};

// Reads each NAME=FILE.npy, or a bare FILE.npy when there is one port, to its port's place. The others stay absent.
std::vector<Tensor> read_inputs(const std::vector<Port>& ports, const std::vector<std::string>& arguments);

TensorTypes types_of(const std::vector<Tensor>& tensors);

}  // namespace jumar::cli
