// Loading, compiling and running single operators.
#include "acl/acl_op_compiler.h"
#include "api/acl/op/arguments.h"
#include "api/acl/tensor_desc.h"

using namespace jumar;
using namespace jumar::api;
using runtime::execute_op;
using OpHandles = runtime::Handles<runtime::OpHandle>;

namespace {

runtime::OpCall cast_call(const aclTensorDesc* source, const aclTensorDesc* target) {
  return {"Cast", {&tensor_desc(source)}, {&tensor_desc(target)}, {}, runtime::Match::sizes};
}

// Every engine is the CPU.
void check_compile_arguments(aclopEngineType engine, aclopCompileType type) {
  require(static_cast<unsigned>(engine) <= ACL_ENGINE_VECTOR, "{} is not a value of aclopEngineType",
          static_cast<int>(engine));
  if (type == ACL_COMPILE_SYS) return;
  fail(ErrorKind::unsupported,
       "an operator cannot be compiled from a chip's source code. Write a plug-in, and use ACL_COMPILE_SYS");
}

}  // namespace

aclError aclopSetModelDir(const char* folder) {
  return guard([&] { runtime::load_op_folder(not_null(folder, "modelDir")); });
}

aclError aclopLoad(const void* model, size_t size) {
  return guard([&] { runtime::load_op_file(runtime::host_bytes({const_cast<void*>(model), size}, "model")); });
}

aclError aclopExecute(const char* type, int input_count, const aclTensorDesc* const input_descs[],
                      const aclDataBuffer* const inputs[], int output_count, const aclTensorDesc* const output_descs[],
                      aclDataBuffer* const outputs[], const aclopAttr* attr, aclrtStream stream) {
  return guard([&] {
    execute_op("aclopExecute", op_call(type, input_count, input_descs, output_count, output_descs, attr),
               op_buffers(input_count, inputs, output_count, outputs), to_handle(stream));
  });
}

aclError aclopExecuteV2(const char* type, int input_count, aclTensorDesc* input_descs[], aclDataBuffer* inputs[],
                        int output_count, aclTensorDesc* output_descs[], aclDataBuffer* outputs[], aclopAttr* attr,
                        aclrtStream stream) {
  return guard([&] {
    execute_op("aclopExecuteV2", op_call(type, input_count, input_descs, output_count, output_descs, attr),
               op_buffers(input_count, inputs, output_count, outputs), to_handle(stream), {.updates_outputs = true});
  });
}

aclError aclopInferShape(const char* type, int input_count, aclTensorDesc* input_descs[], aclDataBuffer* inputs[],
                         int output_count, aclTensorDesc* output_descs[], aclopAttr* attr) {
  return guard([&] {
    const runtime::OpCall call = op_call(type, input_count, input_descs, output_count, output_descs, attr);
    runtime::infer_op_outputs(call, inputs != nullptr ? buffers_of(input_count, inputs, "inputs")
                                                      : std::vector<runtime::Buffer>(input_count));
  });
}

aclError aclopCreateHandle(const char* type, int input_count, const aclTensorDesc* const input_descs[],
                           int output_count, const aclTensorDesc* const output_descs[], const aclopAttr* attr,
                           aclopHandle** handle) {
  return guard([&] { give_handle(op_call(type, input_count, input_descs, output_count, output_descs, attr), handle); });
}

void aclopDestroyHandle(aclopHandle* handle) {
  if (handle != nullptr) guard([&] { OpHandles::remove(to_handle(handle)); });
}

aclError aclopExecWithHandle(aclopHandle* handle, int input_count, const aclDataBuffer* const inputs[],
                             int output_count, aclDataBuffer* const outputs[], aclrtStream stream) {
  return guard([&] {
    runtime::launch_op("aclopExecWithHandle", OpHandles::share(to_handle(not_null(handle, "handle")))->op,
                       op_buffers(input_count, inputs, output_count, outputs), to_handle(stream));
  });
}

aclError aclopCast(const aclTensorDesc* source_desc, const aclDataBuffer* source, const aclTensorDesc* target_desc,
                   aclDataBuffer* target, uint8_t /*truncate*/, aclrtStream stream) {
  return guard([&] {
    execute_op("aclopCast", cast_call(source_desc, target_desc), op_buffers(1, &source, 1, &target), to_handle(stream));
  });
}

aclError aclopCreateHandleForCast(aclTensorDesc* source_desc, aclTensorDesc* target_desc, uint8_t /*truncate*/,
                                  aclopHandle** handle) {
  return guard([&] { give_handle(cast_call(source_desc, target_desc), handle); });
}

aclError aclopCompile(const char* type, int input_count, const aclTensorDesc* const input_descs[], int output_count,
                      const aclTensorDesc* const output_descs[], const aclopAttr* attr, aclopEngineType engine,
                      aclopCompileType compile_type, const char* /*path*/) {
  return guard([&] {
    check_compile_arguments(engine, compile_type);
    runtime::compile_op_ahead(op_call(type, input_count, input_descs, output_count, output_descs, attr));
  });
}

aclError aclopCompileAndExecute(const char* type, int input_count, const aclTensorDesc* const input_descs[],
                                const aclDataBuffer* const inputs[], int output_count,
                                const aclTensorDesc* const output_descs[], aclDataBuffer* const outputs[],
                                const aclopAttr* attr, aclopEngineType engine, aclopCompileType compile_type,
                                const char* /*path*/, aclrtStream stream) {
  return guard([&] {
    check_compile_arguments(engine, compile_type);
    execute_op("aclopCompileAndExecute", op_call(type, input_count, input_descs, output_count, output_descs, attr),
               op_buffers(input_count, inputs, output_count, outputs), to_handle(stream), {.compiles = true});
  });
}

aclError aclopCompileAndExecuteV2(const char* type, int input_count, aclTensorDesc* input_descs[],
                                  aclDataBuffer* inputs[], int output_count, aclTensorDesc* output_descs[],
                                  aclDataBuffer* outputs[], aclopAttr* attr, aclopEngineType engine,
                                  aclopCompileType compile_type, const char* /*path*/, aclrtStream stream) {
  return guard([&] {
    check_compile_arguments(engine, compile_type);
    execute_op("aclopCompileAndExecuteV2", op_call(type, input_count, input_descs, output_count, output_descs, attr),
               op_buffers(input_count, inputs, output_count, outputs), to_handle(stream),
               {.compiles = true, .updates_outputs = true});
  });
}

aclError aclSetCompileopt(aclCompileOpt option, const char* value) {
  return guard([&] {
    const auto code = static_cast<unsigned>(option);
    require(code <= ACL_OP_PERFORMANCE_MODE, "{} is not a value of aclCompileOpt", code);
    log(LogLevel::info, "compile option {} ('{}') only steers a chip, and has no effect", code,
        not_null(value, "value"));
  });
}

aclError aclopSetCompileFlag(aclOpCompileFlag flag) {
  return guard([&] {
    require(static_cast<unsigned>(flag) <= ACL_OP_COMPILE_FUZZ, "{} is not a value of aclOpCompileFlag",
            static_cast<int>(flag));
  });
}
