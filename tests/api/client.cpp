// A C++11 program for test_client.py, with the call sequence of the classic ResNet-50 samples. It runs a model on the
// bytes of one file and writes the output's bytes to another. ENDING says how it ends:
//   tidy      it releases everything
//   abrupt    it leaves main with everything held and another thread still running the model
//   late      a static destructor, which runs after the library's own, does all the work once more
#include <acl/acl.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <thread>

namespace {

char** arguments;  // MODEL INPUT OUTPUT ENDING

bool ends(const char* ending) { return std::strcmp(arguments[3], ending) == 0; }

void check(aclError status) {
  if (status != ACL_SUCCESS) std::_Exit(1);
}

aclmdlDataset* make_dataset(size_t size) {
  void* memory = nullptr;
  check(aclrtMalloc(&memory, size, ACL_MEM_MALLOC_NORMAL_ONLY));
  aclmdlDataset* dataset = aclmdlCreateDataset();
  check(aclmdlAddDatasetBuffer(dataset, aclCreateDataBuffer(memory, size)));
  return dataset;
}

void transfer(const char* path, aclmdlDataset* dataset, aclrtMemcpyKind kind) {
  const aclDataBuffer* buffer = aclmdlGetDatasetBuffer(dataset, 0);
  const size_t size = aclGetDataBufferSizeV2(buffer);
  void* host = nullptr;
  check(aclrtMallocHost(&host, size));
  FILE* file = std::fopen(path, kind == ACL_MEMCPY_HOST_TO_DEVICE ? "rb" : "wb");
  if (kind == ACL_MEMCPY_HOST_TO_DEVICE) {
    check(aclrtMemcpy(aclGetDataBufferAddr(buffer), size, host, std::fread(host, 1, size, file), kind));
  } else {
    check(aclrtMemcpy(host, size, aclGetDataBufferAddr(buffer), size, kind));
    std::fwrite(host, 1, size, file);
  }
  std::fclose(file);
  check(aclrtFreeHost(host));
}

void work() {
  aclrtContext context = nullptr;
  aclrtStream stream = nullptr;
  check(aclInit(nullptr));
  check(aclrtSetDevice(0));
  check(aclrtCreateContext(&context, 0));
  check(aclrtCreateStream(&stream));

  size_t work_size = 0;
  size_t weight_size = 0;
  void* work_memory = nullptr;
  void* weights = nullptr;
  uint32_t model = 0;
  check(aclmdlQuerySize(arguments[0], &work_size, &weight_size));
  check(aclrtMalloc(&work_memory, work_size, ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclrtMalloc(&weights, weight_size, ACL_MEM_MALLOC_HUGE_FIRST));
  check(aclrtMemset(work_memory, work_size, 0xFF, work_size));
  check(aclrtMemset(weights, weight_size, 0xFF, weight_size));
  check(aclmdlLoadFromFileWithMem(arguments[0], &model, work_memory, work_size, weights, weight_size));

  aclmdlDesc* desc = aclmdlCreateDesc();
  check(aclmdlGetDesc(desc, model));
  size_t index = 0;
  const bool has_gears = aclmdlGetInputIndexByName(desc, ACL_DYNAMIC_TENSOR_NAME, &index) == ACL_SUCCESS;
  std::printf("%s %s %d\n", aclrtGetSocName(), aclmdlGetOutputNameByIndex(desc, 0), has_gears);
  ACL_APP_LOG(ACL_INFO, "loaded model %u", model);

  aclmdlDataset* input = make_dataset(aclmdlGetInputSizeByIndex(desc, 0));
  aclmdlDataset* output = make_dataset(aclmdlGetOutputSizeByIndex(desc, 0));
  transfer(arguments[1], input, ACL_MEMCPY_HOST_TO_DEVICE);
  check(aclmdlExecute(model, input, output));
  transfer(arguments[2], output, ACL_MEMCPY_DEVICE_TO_HOST);
  if (ends("abrupt")) {
    std::thread([=] {
      for (;;) check(aclmdlExecute(model, input, output));
    }).detach();
    return;
  }

  for (aclmdlDataset* dataset : {input, output}) {
    check(aclrtFree(aclGetDataBufferAddr(aclmdlGetDatasetBuffer(dataset, 0))));
    check(aclDestroyDataBuffer(aclmdlGetDatasetBuffer(dataset, 0)));
    check(aclmdlDestroyDataset(dataset));
  }
  check(aclmdlUnload(model));
  check(aclmdlDestroyDesc(desc));
  check(aclrtFree(work_memory));
  check(aclrtDestroyStream(stream));
  check(aclrtDestroyContext(context));
  check(aclrtResetDevice(0));
  check(aclFinalize());
  check(aclrtFree(weights));  // too late on purpose, as in a program's destructors
}

struct Late {
  ~Late() {
    if (ends("late")) work();
  }
} late;

}  // namespace

int main(int /*argc*/, char** argv) {
  arguments = argv + 1;
  work();
}
