// Loading, running and unloading models.
#include "runtime/model.h"

#include "api/acl/guard.h"
#include "om/om.h"

using namespace jumar;
using namespace jumar::api;

namespace {

Graph read_file(const char* path) { return read_om(std::string(not_null(path, "the model's path"))); }

Graph read_memory(const void* model, size_t size) {
  return read_om(std::span(static_cast<const std::byte*>(not_null(model, "model")), size));
}

void load(Graph graph, uint32_t* id, const runtime::ModelMemory& memory = {}) {
  not_null(id, "modelId");
  *id = runtime::load_model(std::move(graph), memory);
}

void query_size(Graph graph, size_t* work_size, size_t* weight_size) {
  const MemoryNeeds needs = runtime::measure_model(std::move(graph));
  *not_null(work_size, "workSize") = needs.work_bytes;
  *not_null(weight_size, "weightSize") = needs.weight_bytes;
}

const runtime::Dataset& dataset_of(const aclmdlDataset* dataset, const char* name) {
  return runtime::Handles<runtime::Dataset>::borrow(to_handle(not_null(dataset, name)));
}

}  // namespace

aclError aclmdlLoadFromFile(const char* path, uint32_t* id) {
  return guard([&] { load(read_file(path), id); });
}

aclError aclmdlLoadFromMem(const void* model, size_t size, uint32_t* id) {
  return guard([&] { load(read_memory(model, size), id); });
}

aclError aclmdlLoadFromFileWithMem(const char* path, uint32_t* id, void* work, size_t work_size, void* weights,
                                   size_t weight_size) {
  return guard([&] { load(read_file(path), id, {{work, work_size}, {weights, weight_size}}); });
}

aclError aclmdlLoadFromMemWithMem(const void* model, size_t size, uint32_t* id, void* work, size_t work_size,
                                  void* weights, size_t weight_size) {
  return guard([&] { load(read_memory(model, size), id, {{work, work_size}, {weights, weight_size}}); });
}

aclError aclmdlQuerySize(const char* path, size_t* work_size, size_t* weight_size) {
  return guard([&] { query_size(read_file(path), work_size, weight_size); });
}

aclError aclmdlQuerySizeFromMem(const void* model, size_t size, size_t* work_size, size_t* weight_size) {
  return guard([&] { query_size(read_memory(model, size), work_size, weight_size); });
}

aclError aclmdlUnload(uint32_t id) {
  return guard([&] { runtime::unload_model(id); });
}

aclError aclmdlExecute(uint32_t id, const aclmdlDataset* input, aclmdlDataset* output) {
  return guard([&] {
    runtime::execute_model(id, dataset_of(input, "the input dataset"), dataset_of(output, "the output dataset"));
  });
}
