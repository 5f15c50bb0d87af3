// Loading, running and unloading models.
#include "runtime/model.h"

#include "api/acl/guard.h"
#include "api/acl/model_file.h"
#include "api/acl/tensor_desc.h"
#include "om/om.h"

using namespace jumar;
using namespace jumar::api;

using runtime::ModelFile;
using Datasets = runtime::Handles<runtime::Dataset>;

ModelFile api::read_model_file(const char* path) {
  OmInfo info;
  Graph graph = read_om(std::string(not_null(path, "the model's path")), &info);
  return {std::move(graph), std::move(info.limits), path};
}

ModelFile api::read_model_memory(const void* model, size_t size) {
  OmInfo info;
  Graph graph = read_om(runtime::any_bytes({const_cast<void*>(not_null(model, "model")), size}, "the model"), &info);
  return {std::move(graph), std::move(info.limits)};
}

namespace {

void load(ModelFile file, uint32_t* id, const runtime::ModelMemory& memory = {}) {
  not_null(id, "modelId");
  *id = runtime::load_model(std::move(file), memory);
}

void query_size(ModelFile file, size_t* work_size, size_t* weight_size) {
  const MemoryNeeds needs = runtime::measure_model(std::move(file));
  *not_null(work_size, "workSize") = needs.work_bytes;
  *not_null(weight_size, "weightSize") = needs.weight_bytes;
}

runtime::Dataset& dataset_of(const aclmdlDataset* dataset, const char* name) {
  return Datasets::borrow(to_handle(not_null(dataset, name)));
}

void choose_gear(uint32_t id, aclmdlDataset* dataset, size_t index, GearKind kind, const Shape& key) {
  runtime::choose_gear(id, dataset_of(dataset, "the dataset"), index, kind, key);
}

}  // namespace

aclError aclmdlLoadFromFile(const char* path, uint32_t* id) {
  return guard([&] { load(read_model_file(path), id); });
}

aclError aclmdlLoadFromMem(const void* model, size_t size, uint32_t* id) {
  return guard([&] { load(read_model_memory(model, size), id); });
}

aclError aclmdlLoadFromFileWithMem(const char* path, uint32_t* id, void* work, size_t work_size, void* weights,
                                   size_t weight_size) {
  return guard([&] { load(read_model_file(path), id, {{work, work_size}, {weights, weight_size}}); });
}

aclError aclmdlLoadFromMemWithMem(const void* model, size_t size, uint32_t* id, void* work, size_t work_size,
                                  void* weights, size_t weight_size) {
  return guard([&] { load(read_model_memory(model, size), id, {{work, work_size}, {weights, weight_size}}); });
}

aclError aclmdlQuerySize(const char* path, size_t* work_size, size_t* weight_size) {
  return guard([&] { query_size(read_model_file(path), work_size, weight_size); });
}

aclError aclmdlQuerySizeFromMem(const void* model, size_t size, size_t* work_size, size_t* weight_size) {
  return guard([&] { query_size(read_model_memory(model, size), work_size, weight_size); });
}

aclError aclmdlUnload(uint32_t id) {
  return guard([&] { runtime::unload_model(id); });
}

aclError aclmdlExecute(uint32_t id, const aclmdlDataset* input, aclmdlDataset* output) {
  return guard([&] {
    runtime::execute_model(id, dataset_of(input, "the input dataset"), dataset_of(output, "the output dataset"));
  });
}

aclError aclmdlExecuteAsync(uint32_t id, const aclmdlDataset* input, aclmdlDataset* output, aclrtStream stream) {
  return guard([&] {
    runtime::enqueue_model(id, dataset_of(input, "the input dataset"),
                           Datasets::share(to_handle(not_null(output, "the output dataset"))), to_handle(stream));
  });
}

aclError aclmdlSetDynamicBatchSize(uint32_t id, aclmdlDataset* dataset, size_t index, uint64_t batch) {
  return guard([&] { choose_gear(id, dataset, index, GearKind::batch, {static_cast<int64_t>(batch)}); });
}

aclError aclmdlSetDynamicHWSize(uint32_t id, aclmdlDataset* dataset, size_t index, uint64_t height, uint64_t width) {
  return guard([&] {
    choose_gear(id, dataset, index, GearKind::image_size, {static_cast<int64_t>(height), static_cast<int64_t>(width)});
  });
}

aclError aclmdlSetInputDynamicDims(uint32_t id, aclmdlDataset* dataset, size_t index, const aclmdlIODims* dims) {
  return guard([&] {
    const size_t count = not_null(dims, "dims")->dimCount;
    require(count <= ACL_MAX_DIM_CNT, "dimCount is {}, but can be at most {}", count, ACL_MAX_DIM_CNT);
    choose_gear(id, dataset, index, GearKind::dims, Shape(dims->dims, dims->dims + count));
  });
}

aclError aclmdlCreateAndGetOpDesc(uint32_t device, uint32_t stream, uint32_t task, char* name, size_t name_size,
                                  aclTensorDesc** inputs, size_t* input_count, aclTensorDesc** outputs,
                                  size_t* output_count) {
  return guard([&] {
    require(name != nullptr && name_size != 0, "opName is null or has no room");
    require(inputs != nullptr && input_count != nullptr && outputs != nullptr && output_count != nullptr,
            "inputDesc, numInputs, outputDesc or numOutputs is null");
    runtime::FailedRun run = runtime::failed_run(device, stream, task);
    copy_text(run.node, name, name_size);
    *input_count = run.inputs.size();
    *output_count = run.outputs.size();
    *inputs = api::add_tensor_descs(std::move(run.inputs));
    *outputs = api::add_tensor_descs(std::move(run.outputs));
  });
}
