// Makes a Plan of a Program: a kernel for each group of nodes whose sizes have changed, then the memory plan.
#include <algorithm>
#include <utility>

#include "base/limits.h"
#include "base/trace.h"
#include "device/choice.h"
#include "engine/between_copies.h"
#include "engine/parts.h"
#include "engine/tuning/bank.h"
#include "graph/edit.h"
#include "passes/key.h"

namespace jumar {
namespace {

using NodeKind = Program::NodeKind;
using ValueKind = Program::ValueKind;

bool is_tuned(const EngineOptions& options) {
  if (!options.device->shares_host_memory()) return false;  // the bank knows only the CPU's kernels
  return options.tuning != nullptr || (options.backend == Backend::automatic && !process_tuning().picks.empty());
}

Choice choose(const Problem& problem, const EngineOptions& options, std::string& key) {
  if (is_tuned(options) && options.tuning != nullptr)
    return options.tuning->choose(problem, key = problem_key(problem));
  if (is_tuned(options)) return process_tuning().choose(problem, problem_key(problem));
  const std::string backend = to_string(options.backend);
  return choose_kernel(problem, {.library = backend, .is_own_only = options.backend == Backend::cpu});
}

class Binder {
 public:
  Binder(const std::shared_ptr<const Program>& program, Shape lines, WeightStore& weights, Variation variation)
      : start_(trace::now()),
        parts_(new Plan::Parts{program, Sizes(*program, std::move(lines))}),
        program_(*program),
        graph_(program->graph),
        sizes_(parts_->sizes),
        options_(program->resources->options),
        weights_(weights),
        variation_(variation) {
    static std::atomic<uint64_t> plans = 0;
    parts_->number = ++plans;
    parts_->kernels.reserve(program_.groups.size());
  }

  void forget_operands() { inputs_.clear(); }

  const Binding& add_kernel(const Program::Group& group, const Plan::Parts* earlier) {
    const auto is_unchanged = [&](int32_t line) { return sizes_.lines()[line] == earlier->sizes.lines()[line]; };
    auto& kernels = parts_->kernels;
    if (earlier == nullptr) return kernels.emplace_back(bind_kernel(group, nullptr))->binding;
    const std::shared_ptr<const BoundKernel>& before = earlier->kernels[kernels.size()];
    if (std::ranges::all_of(group.lines, is_unchanged)) return kernels.emplace_back(before)->binding;
    // A kernel takes a taped input for a constant.
    const auto is_taped = [&](ValueId id) { return sizes_.is(id, ValueKind::taped); };
    const bool has_new_constants = std::ranges::any_of(graph_.nodes[group.node].inputs, is_taped);
    return kernels.emplace_back(bind_kernel(group, has_new_constants ? nullptr : before.get()))->binding;
  }

  std::shared_ptr<const Plan> finish(bool is_first) {
    std::vector<const Binding*> bindings;
    bindings.reserve(program_.nodes.size());
    static const Binding kNone;
    for (const Program::NodeFacts& facts : program_.nodes) {
      bindings.push_back(facts.group >= 0 ? &parts_->kernels[facts.group]->binding : &kNone);
    }
    const std::vector<bool> is_read = options_.device->shares_host_memory() ? std::vector<bool>() : find_read(bindings);
    MemoryPlan memory = plan_memory(sizes_, bindings, [&](ValueId id) {
      return is_read.empty() ? sizes_.tensor(id).data() : is_read[id] ? upload(id) : nullptr;
    });
    parts_->steps.reserve(bindings.size());
    for (size_t index = 0; index < bindings.size(); ++index) {
      const Node& node = graph_.nodes[index];
      const bool is_dynamic = program_.nodes[index].kind == NodeKind::dynamic;
      if (!is_dynamic && (!bindings[index]->run || memory.is_elided[index] != 0)) continue;
      const bool is_on_host = is_dynamic || parts_->kernels[program_.nodes[index].group]->origin->is_on_host;
      parts_->steps.push_back({&node, is_dynamic ? nullptr : bindings[index], memory.scratch[index], is_on_host});
      parts_->most_operands = std::max(parts_->most_operands, node.inputs.size() + node.outputs.size());
    }
    parts_->locations = std::move(memory.values);
    parts_->strides = std::move(memory.strides);
    parts_->blocks = std::move(memory.blocks);
    parts_->memory = {weights_.bytes(), memory.arena_bytes};
    describe_ports();
    for (const Plan::Parts::Step& step : parts_->steps) note_caches(step);
    parts_->planning_seconds = static_cast<double>(trace::now() - start_) * 1e-9 + (is_first ? program_.seconds : 0);
    return std::make_shared<const Plan>(std::move(parts_));
  }

 private:
  // Into tensors that are used again, so that their shapes need no new memory.
  std::span<Tensor> gather(const std::vector<ValueId>& ids, std::vector<Tensor>& tensors) const {
    tensors.resize(std::max(tensors.size(), ids.size()));
    std::ranges::transform(ids, tensors.begin(), [&](ValueId id) -> const Tensor& { return sizes_.tensor(id); });
    return {tensors.data(), ids.size()};
  }

  std::shared_ptr<const BoundKernel> bind_kernel(const Program::Group& group, const BoundKernel* earlier) {
    checkpoint();
    std::optional<Node> copy;
    const Node& node = sizes_.node(group.node, copy);
    const std::span<Tensor> inputs = gather(node.inputs, inputs_);
    const std::span<Tensor> outputs = gather(node.outputs, outputs_);
    auto kernel = std::make_shared<BoundKernel>();
    if (std::ranges::all_of(outputs, [](const Tensor& output) { return output.count() == 0; })) return kernel;
    const Device& device = *options_.device;
    const Variation variation = !group.lines.empty() ? Variation::certain : variation_;
    const Problem problem{
        {node, inputs, outputs},     options_.isa, options_.pool->size(), weights_, {}, variation, &device,
        options_.permission.of(node)};
    if (earlier != nullptr && earlier->binding.kernel && follows_cost_models_) {
      *kernel = {earlier->binding.kernel->bind(problem), earlier->origin};
      if (kernel->binding.run) return kernel;
    }
    const auto origin = std::make_shared<BoundKernel::Origin>();
    kernel->origin = origin;
    const Evaluation& subgraph = program_.nodes[group.node].evaluate;
    if (options_.uses_kernels() && !subgraph) {
      Choice choice = choose(problem, options_, origin->problem);
      kernel->binding = std::move(choice.binding);
      origin->candidate = choice.candidate;
      origin->declined = std::move(choice.declined);
      if (choice.candidate != nullptr) return kernel;
    }
    origin->is_on_host = !device.shares_host_memory();
    if (origin->is_on_host && options_.uses_kernels() && !subgraph) {
      Problem for_host = problem;
      for_host.device = &cpu_device();
      Choice choice = choose_kernel(for_host);
      kernel->binding = std::move(choice.binding);
      origin->candidate = choice.candidate;
    }
    if (!kernel->binding.run) kernel->binding = subgraph ? bind_evaluation(problem, subgraph) : bind_reference(problem);
    if (origin->is_on_host) kernel->binding = between_copies(problem, std::move(kernel->binding), device);
    return kernel;
  }

  // The values that some step, or the caller, takes as they are.
  std::vector<bool> find_read(std::span<const Binding* const> bindings) const {
    std::vector<bool> is_read(graph_.values.size());
    for (const Port& port : graph_.outputs) is_read[port.value] = true;
    for (size_t node = 0; node < bindings.size(); ++node) {
      const std::vector<ValueId>& ids = graph_.nodes[node].inputs;
      for (size_t index = 0; index < ids.size(); ++index) {
        if (ids[index] != kNoValue && (bindings[node]->packed_inputs & operand_bit(index)) == 0)
          is_read[ids[index]] = true;
      }
    }
    return is_read;
  }

  const std::byte* upload(ValueId id) const {
    const Device& device = *options_.device;
    const Tensor& constant = sizes_.tensor(id);
    if (!constant.has_data()) return nullptr;
    if (sizes_.is(id, ValueKind::constant))
      return parts_->uploads.emplace_back(weights_.upload(device, constant)).get();
    const std::shared_ptr<std::byte> copy = device.allocate(constant.bytes());
    device.copy_in(constant.data(), copy.get(), constant.bytes());
    return parts_->uploads.emplace_back(copy).get();
  }

  // Those that go straight from an input to an output, and that no other step reads.
  void note_caches(const Plan::Parts::Step& step) const {
    if (step.binding == nullptr || !options_.device->shares_host_memory()) return;
    for (const auto& [input, output] : step.binding->caches) {
      const ValueId past = step.node->input(input);
      if (past == kNoValue || program_.values[past].readers != 1 || program_.values[past].last_reader == SIZE_MAX)
        continue;
      const size_t inputs = graph_.inputs.size();
      const size_t from = parts_->locations[past].base - Location::kFirstPort;
      const size_t to = parts_->locations[step.node->outputs[output]].base - Location::kFirstPort - inputs;
      if (from >= inputs || graph_.inputs[from].value != past) continue;
      if (to >= program_.own_outputs || graph_.outputs[to].value != step.node->outputs[output]) continue;
      if (program_.values[step.node->outputs[output]].readers != 0) continue;
      if (std::ranges::count(graph_.outputs, graph_.outputs[to].value, &Port::value) != 1) continue;
      parts_->cache_outputs.resize(inputs, SIZE_MAX);
      parts_->cache_outputs[from] = to;
    }
  }

  void describe_ports() const {
    parts_->input_types.reserve(graph_.inputs.size());
    for (const Port& port : graph_.inputs) {
      const Tensor& input = sizes_.tensor(port.value);
      parts_->input_types.push_back(input.type());
      parts_->input_bytes.push_back(input.bytes());
    }
    parts_->output_types.reserve(program_.own_outputs);
    for (const Port& port : std::span(graph_.outputs).first(program_.own_outputs)) {
      const Tensor& output = sizes_.tensor(port.value);
      parts_->output_types.push_back(output.present() ? std::optional(output.type()) : std::nullopt);
      parts_->output_bytes.push_back(output.bytes());
      parts_->has_static_outputs = parts_->has_static_outputs && output.present();
    }
  }

  int64_t start_;
  std::unique_ptr<Plan::Parts> parts_;
  const Program& program_;
  const Graph& graph_;
  const Sizes& sizes_;
  const EngineOptions& options_;
  WeightStore& weights_;
  std::vector<Tensor> inputs_;
  std::vector<Tensor> outputs_;
  bool follows_cost_models_ = !is_tuned(options_) && !options_.target().prefers_library;
  Variation variation_;  // of a step that does not depend on the tape
};

std::vector<int64_t> count_readers(const Graph& graph) {
  std::vector<int64_t> readers(graph.values.size());
  for (const Port& port : graph.outputs) ++readers[port.value];
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) {
      if (id != kNoValue) ++readers[id];
    }
  }
  return readers;
}

}  // namespace

std::shared_ptr<const Plan> bind(const std::shared_ptr<const Program>& program, Shape lines, const Plan* earlier) {
  const trace::Span span(trace::Kind::planning, "planning");
  Binder binder(program, std::move(lines), program->resources->weights, Variation::possible);
  for (const Program::Group& group : program->groups)
    binder.add_kernel(group, earlier != nullptr ? &earlier->parts() : nullptr);
  return binder.finish(earlier == nullptr);
}

std::shared_ptr<const Plan> bind_for_good(const std::shared_ptr<Program>& program, WeightStore& weights) {
  const trace::Span span(trace::Kind::planning, "planning");
  Graph& graph = program->graph;
  Binder binder(program, {}, weights, Variation::none);
  std::vector<int64_t> readers = count_readers(graph);
  for (const Program::Group& group : program->groups) {
    const OperandMask packed = binder.add_kernel(group, nullptr).packed_inputs;
    binder.forget_operands();  // or they would keep the constants
    const Node& node = graph.nodes[group.node];
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      const ValueId id = node.inputs[index];
      if ((packed & operand_bit(index)) == 0 || !graph.is_constant(id) || --readers[id] > 0) continue;
      // A description of the step may still ask for a parameter.
      Tensor& constant = graph.values[id].tensor;
      if (constant.bytes() > kSmallConstant)
        weights.let_go(std::exchange(constant, Tensor::placeholder(constant.type())));
    }
  }
  own_constants(graph);
  return binder.finish(/*is_first=*/true);
}

}  // namespace jumar
