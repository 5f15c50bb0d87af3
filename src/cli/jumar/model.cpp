#include "model.h"

#include <unistd.h>

#include "base/npy.h"
#include "compiler/atc/syntax.h"
#include "compiler/gears.h"
#include "ops/plugin/plugin.h"
#include "report.h"

namespace jumar::cli {
namespace {

struct InputFile {
  size_t port;
  std::string path;
};

// Both a name and a path may hold '=', so the argument is matched against the model's names. The longest wins.
InputFile find_input(const std::vector<Port>& ports, const std::string& argument) {
  std::optional<size_t> best;
  for (size_t index = 0; index < ports.size(); ++index) {
    const std::string& name = ports[index].name;
    if (argument.starts_with(name + "=") && (!best || name.size() > ports[*best].name.size())) best = index;
  }
  if (best) return {*best, argument.substr(ports[*best].name.size() + 1)};

  const size_t equals = argument.find('=');
  if (equals != std::string::npos && access(argument.c_str(), F_OK) != 0) {
    fail(ErrorKind::invalid, "the model has no input named '{}'; it takes {}", argument.substr(0, equals),
         port_list(ports));
  }
  require(ports.size() == 1, "write --input NAME={}; the model takes {}", argument, port_list(ports));
  return {0, argument};
}

bool fits(const Port& port, const Tensor& tensor) {
  return tensor.element() == port.element && (!port.shape || fits_pattern(tensor.shape(), *port.shape));
}

}  // namespace

CompiledModel open_model(const ModelOptions& options) {
  load_plugins(options.plugins);
  return load_model(options.path,
                    options.input_shapes.empty() ? InputShapes() : atc::parse_input_shapes(options.input_shapes));
}

Graph choose_shapes(CompiledModel model, std::span<const Tensor> inputs) {
  if (model.info.limits.gears.empty() && model.info.limits.ranges.empty()) return std::move(model.graph);
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (inputs[index].present()) model.graph.inputs[index].shape = inputs[index].shape();
  }
  narrow_to_limits(model.graph, model.info.limits);
  return std::move(model.graph);
}

LoadedModel::LoadedModel(Graph graph, const ModelOptions& options)
    : own_pool_(options.threads > 0 ? std::make_unique<ThreadPool>(options.threads) : nullptr),
      program_(std::move(graph), {.pool = &pool()}) {}

std::vector<Tensor> read_inputs(const std::vector<Port>& ports, const std::vector<std::string>& arguments) {
  std::vector<Tensor> tensors(ports.size());
  for (const std::string& argument : arguments) {
    const auto [index, path] = find_input(ports, argument);
    const Port& port = ports[index];
    require(!tensors[index].present(), "input '{}' is given twice", port.name);
    tensors[index] = read_npy(path);
    require(fits(port, tensors[index]), "input '{}' must be {}, but '{}' holds {}", port.name, type_text(port), path,
            tensors[index].type());
  }
  return tensors;
}

TensorTypes types_of(const std::vector<Tensor>& tensors) {
  TensorTypes types;
  for (const Tensor& tensor : tensors) types.push_back(tensor.type());
  return types;
}

}  // namespace jumar::cli
