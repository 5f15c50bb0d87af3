#include "plan/program.h"

#include <algorithm>
#include <list>
#include <mutex>

#include "base/environment.h"
#include "graph/edit.h"
#include "plan/planner.h"
#include "plan/quantized_weights.h"

namespace jumar {
namespace {

// A cached plan holds its steps and folded constants. Weights and arenas are shared.
constexpr size_t kCachedPlans = 32;

bool has_static_inputs(const Graph& graph) {
  return std::ranges::all_of(graph.inputs, [](const Port& port) { return port.static_type().has_value(); });
}

bool fits(const TensorType& type, const Port& port) {
  if (port.element != DataType::undefined && port.element != type.element) return false;
  const auto agree = [](int64_t declared, int64_t given) { return declared < 0 || declared == given; };
  return !port.shape || std::ranges::equal(*port.shape, type.shape, agree);
}

void check_input_types(const std::vector<Port>& ports, const TensorTypes& types) {
  require(types.size() == ports.size(), "the model takes {} inputs, but was given {}", ports.size(), types.size());
  for (size_t index = 0; index < ports.size(); ++index) {
    const Port& port = ports[index];
    if (fits(types[index], port)) continue;
    fail(ErrorKind::invalid, "input '{}' must be {}{}, but is {}", port.name, port.element,
         port.shape ? to_string(*port.shape) : "", types[index]);
  }
}

}  // namespace

Backend default_backend() {
  static constexpr std::string_view kNames[] = {"auto", "reference", "cpu"};
  return static_cast<Backend>(environment_choice("JUMAR_BACKEND", kNames).value_or(0));
}

struct Program::State {
  ProgramOptions options;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  std::shared_ptr<WorkspacePool> workspaces;
  std::shared_ptr<const Plan> static_plan;

  // Only while the inputs' shapes vary.
  Graph graph;
  std::mutex planning;
  std::optional<WeightStore> weights;
  std::mutex cache_mutex;
  std::list<std::shared_ptr<const Plan>> cache;  // the latest first

  std::shared_ptr<const Plan> find(const TensorTypes& types) {
    const std::scoped_lock lock(cache_mutex);
    const auto found = std::ranges::find_if(cache, [&](const auto& plan) { return plan->input_types() == types; });
    if (found == cache.end()) return nullptr;
    cache.splice(cache.begin(), cache, found);
    return cache.front();
  }

  void remember(std::shared_ptr<const Plan> plan) {
    const std::scoped_lock lock(cache_mutex);
    cache.push_front(std::move(plan));
    if (cache.size() > kCachedPlans) cache.pop_back();
  }
};

Program::Program(Graph graph, const ProgramOptions& options) : state_(std::make_unique<State>()) {
  check_operators(graph);
  // Whatever does not depend on the inputs' shapes is folded once, so that all plans see the same constants.
  fold_constants(graph);
  state_->options = options;
  state_->inputs = graph.inputs;
  state_->outputs = graph.outputs;
  state_->workspaces = std::make_shared<WorkspacePool>(options.work_memory);
  if (has_static_inputs(graph)) {
    WeightStore weights(*options.pool, options.weight_memory);
    state_->static_plan = make_plan(std::move(graph), options, weights, state_->workspaces);
  } else {
    own_constants(graph);
    state_->graph = std::move(graph);
    state_->weights.emplace(*options.pool, options.weight_memory);
  }
}

Program::~Program() = default;

MemoryNeeds Program::measure(Graph graph, const ProgramOptions& options) {
  check_operators(graph);
  if (!has_static_inputs(graph)) return {};
  WeightStore weights(*options.pool, {}, /*measure_only=*/true);
  return make_plan(std::move(graph), options, weights, nullptr)->memory();
}

const std::vector<Port>& Program::inputs() const { return state_->inputs; }
const std::vector<Port>& Program::outputs() const { return state_->outputs; }
const std::shared_ptr<const Plan>& Program::static_plan() const { return state_->static_plan; }

std::shared_ptr<const Plan> Program::plan_for(const TensorTypes& input_types) const {
  check_input_types(state_->inputs, input_types);
  if (state_->static_plan) return state_->static_plan;
  if (auto plan = state_->find(input_types)) return plan;

  const std::scoped_lock lock(state_->planning);
  if (auto plan = state_->find(input_types)) return plan;  // another thread has just made it
  Graph graph = state_->graph;
  for (size_t index = 0; index < input_types.size(); ++index) {
    graph.inputs[index].element = input_types[index].element;
    graph.inputs[index].shape = input_types[index].shape;
    Tensor::placeholder(input_types[index]);  // refuses a shape that is not concrete
  }
  auto plan = make_plan(std::move(graph), state_->options, *state_->weights, state_->workspaces);
  state_->remember(plan);
  state_->weights->forget_unused();
  return plan;
}

std::vector<Tensor> Program::run(std::span<const Tensor> inputs) const {
  TensorTypes types;
  for (const Tensor& input : inputs) types.push_back(input.type());
  return plan_for(types)->run(inputs);
}

}  // namespace jumar
