#include "runtime/model.h"

#include <array>
#include <map>
#include <memory_resource>
#include <mutex>
#include <shared_mutex>

#include "base/memory.h"
#include "ops/plugin/plugin.h"
#include "runtime/device.h"
#include "runtime/misuse.h"

namespace jumar::runtime {
namespace {

// The addresses of a run's inputs and outputs stay on the stack up to this many.
constexpr size_t kStackAddresses = 256;

struct Model {
  std::shared_mutex running;  // shared by runs, and taken whole to unload
  std::unique_ptr<const Program> program;
  std::shared_ptr<const Signature> signature;
};

struct Models {
  std::mutex mutex;
  std::map<ModelId, std::shared_ptr<Model>> by_id;
  ModelId last_id = 0;
};

[[noreturn]] void refuse_id(ModelId id) {
  fail(Misuse::no_such_model, "there is no model {}: it has been unloaded, or was never loaded", id);
}

std::shared_ptr<Model> find_model(ModelId id) {
  auto& models = immortal<Models>();
  const std::lock_guard lock(models.mutex);
  const auto entry = models.by_id.find(id);
  if (entry == models.by_id.end()) refuse_id(id);
  return entry->second;
}

// The aligned part of the caller's memory. `needed` has room for the alignment.
std::span<std::byte> usable_part(Buffer memory, size_t needed, const char* noun) {
  if (memory.data == nullptr) return {};
  require(memory.size >= needed, "the {} memory has {} bytes, but the model needs {}, as aclmdlQuerySize reports", noun,
          memory.size, needed);
  const size_t skipped = -reinterpret_cast<uintptr_t>(memory.data) % kAlignment;
  return std::span(static_cast<std::byte*>(memory.data), memory.size).subspan(skipped);
}

void* checked_address(const ModelPorts& ports, size_t index, Handle handle) {
  if (!Handles<Buffer>::contains(handle)) {
    fail(Misuse::stale_handle, "the data buffer for {} has been destroyed", ports.describe(index));
  }
  const Buffer& buffer = Handles<Buffer>::borrow(handle);
  const ModelPort& port = ports.list[index];
  if (buffer.data == nullptr && port.bytes != 0) {
    fail(ErrorKind::invalid, "the data buffer for {} has a null address", ports.describe(index));
  }
  if (buffer.size < port.bytes) {
    fail(ErrorKind::invalid, "{} needs {} bytes, but its buffer has {}", ports.describe(index), port.bytes,
         buffer.size);
  }
  if ((reinterpret_cast<uintptr_t>(buffer.data) & (port.alignment - 1)) != 0) {
    fail(Misuse::unaligned_address, "the address of {} must be a multiple of {}, but is {}", ports.describe(index),
         port.alignment, buffer.data);
  }
  return buffer.data;
}

template <typename Address>
void gather(const ModelPorts& ports, const Dataset& dataset, std::pmr::vector<Address>& addresses) {
  require(dataset.buffers.size() == ports.list.size(),
          "the model has {0} {1}(s), but the {1} dataset has {2} buffer(s)", ports.list.size(), ports.noun,
          dataset.buffers.size());
  addresses.reserve(ports.list.size());
  for (const Handle buffer : dataset.buffers) addresses.push_back(checked_address(ports, addresses.size(), buffer));
}

}  // namespace

MemoryNeeds measure_model(Graph graph) {
  load_plugins();
  require_static_inputs(graph.inputs);
  const MemoryNeeds needs = Program::measure(std::move(graph));
  return {.weight_bytes = needs.weight_bytes + kAlignment, .work_bytes = needs.work_bytes + kAlignment};
}

ModelId load_model(Graph graph, const ModelMemory& memory) {
  load_plugins();  // a program need not call aclInit
  current_context();
  require_static_inputs(graph.inputs);
  ProgramOptions options;
  if (memory.work.data != nullptr || memory.weights.data != nullptr) {
    const MemoryNeeds needs = measure_model(graph);
    options.work_memory = usable_part(memory.work, needs.work_bytes, "work");
    options.weight_memory = usable_part(memory.weights, needs.weight_bytes, "weight");
  }
  auto model = std::make_shared<Model>();
  model->program = std::make_unique<Program>(std::move(graph), options);
  model->signature = std::make_shared<Signature>(signature_of(*model->program));

  auto& models = immortal<Models>();
  const std::lock_guard lock(models.mutex);
  models.by_id.emplace(++models.last_id, std::move(model));
  return models.last_id;
}

void unload_model(ModelId id) {
  auto& models = immortal<Models>();
  std::unique_lock lock(models.mutex);
  const auto entry = models.by_id.extract(id);
  lock.unlock();
  if (entry.empty()) refuse_id(id);

  Model& model = *entry.mapped();
  const std::lock_guard idle(model.running);
  model.program.reset();
}

std::shared_ptr<const Signature> model_signature(ModelId id) { return find_model(id)->signature; }

void execute_model(ModelId id, const Dataset& inputs, const Dataset& outputs) {
  const std::shared_ptr<Model> model = find_model(id);
  const std::shared_lock running(model->running);
  if (!model->program) refuse_id(id);
  const Signature& signature = *model->signature;

  std::array<void*, kStackAddresses> stack;
  std::pmr::monotonic_buffer_resource room(stack.data(), sizeof(stack));
  std::pmr::vector<const void*> input_addresses(&room);
  std::pmr::vector<void*> output_addresses(&room);
  gather(signature.inputs, inputs, input_addresses);
  gather(signature.outputs, outputs, output_addresses);
  model->program->static_plan()->execute(input_addresses, output_addresses);
}

}  // namespace jumar::runtime
