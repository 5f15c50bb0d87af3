// edges MODEL.om INPUT.bin OUTPUT.bin: runs a model of one input and one output through AscendCL, and times that.
#include <acl/acl.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <vector>

namespace {

void require(bool condition, const char* message) {
  if (condition) return;
  std::fprintf(stderr, "edges: %s\n", message);
  std::exit(1);
}

void check(aclError status) {
  if (status != ACL_SUCCESS) require(false, aclGetRecentErrMsg());
}

// One tensor, on the host and on the device.
struct Port {
  explicit Port(size_t size) : host(size) {
    check(aclrtMalloc(&device, size, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclmdlAddDatasetBuffer(dataset, aclCreateDataBuffer(device, size)));
  }
  ~Port() {
    aclDestroyDataBuffer(aclmdlGetDatasetBuffer(dataset, 0));
    aclmdlDestroyDataset(dataset);
    aclrtFree(device);
  }
  Port(const Port&) = delete;
  Port& operator=(const Port&) = delete;

  std::vector<char> host;
  void* device = nullptr;
  aclmdlDataset* dataset = aclmdlCreateDataset();
};

template <typename Work>
double median_ms(const Work& work) {
  std::vector<double> times(101);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    work();
    time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

void run(uint32_t model, const char* input_path, const char* output_path) {
  aclmdlDesc* desc = aclmdlCreateDesc();
  check(aclmdlGetDesc(desc, model));
  Port in(aclmdlGetInputSizeByIndex(desc, 0));
  Port out(aclmdlGetOutputSizeByIndex(desc, 0));
  check(aclmdlDestroyDesc(desc));
  require(std::ifstream(input_path, std::ios::binary).read(in.host.data(), in.host.size()).good(),
          "the input file is missing or too short");

  const auto execute = [&] { check(aclmdlExecute(model, in.dataset, out.dataset)); };
  const double with_copies = median_ms([&] {
    check(aclrtMemcpy(in.device, in.host.size(), in.host.data(), in.host.size(), ACL_MEMCPY_HOST_TO_DEVICE));
    execute();
    check(aclrtMemcpy(out.host.data(), out.host.size(), out.device, out.host.size(), ACL_MEMCPY_DEVICE_TO_HOST));
  });
  std::printf("AscendCL: median %.3f ms, and %.3f ms with the copies\n", median_ms(execute), with_copies);
  require(std::ofstream(output_path, std::ios::binary).write(out.host.data(), out.host.size()).flush().good(),
          "cannot write the output file");
}

}  // namespace

int main(int argc, char** argv) {
  require(argc == 4, "usage: edges MODEL.om INPUT.bin OUTPUT.bin");
  uint32_t model = 0;
  check(aclInit(nullptr));
  check(aclrtSetDevice(0));
  check(aclmdlLoadFromFile(argv[1], &model));
  run(model, argv[2], argv[3]);
  check(aclmdlUnload(model));
  check(aclrtResetDevice(0));
  check(aclFinalize());
}
