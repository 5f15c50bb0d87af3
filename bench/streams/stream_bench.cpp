// The time per run of a model through AscendCL: called directly, and queued on one or several streams. With a tiny
// model, that is the runtime's own cost.
#include <acl/acl.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <vector>

namespace {

constexpr int kRounds = 7;

void check(aclError status) {
  if (status != ACL_SUCCESS) std::exit(1);
}

aclmdlDataset* zeros(aclmdlDesc* description, size_t count, size_t (*size_of)(aclmdlDesc*, size_t)) {
  aclmdlDataset* dataset = aclmdlCreateDataset();
  for (size_t index = 0; index < count; ++index) {
    const size_t size = size_of(description, index);
    void* memory = nullptr;
    check(aclrtMalloc(&memory, size, ACL_MEM_MALLOC_HUGE_FIRST));
    check(aclrtMemset(memory, size, 0, size));
    check(aclmdlAddDatasetBuffer(dataset, aclCreateDataBuffer(memory, size)));
  }
  return dataset;
}

struct Lane {
  aclrtStream stream;
  aclmdlDataset* inputs;
  aclmdlDataset* outputs;
};

void report(const char* name, int runs, const std::function<void(int)>& run) {
  std::vector<double> times(kRounds);
  for (double& time : times) {
    const auto start = std::chrono::steady_clock::now();
    for (int index = 0; index < runs; ++index) run(index);
    check(aclrtSynchronizeDevice());
    time = std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / runs;
  }
  std::ranges::sort(times);
  std::printf("%-28s %10.2f us\n", name, times[kRounds / 2]);
}

}  // namespace

int main(int argc, char** argv) {
  const int runs = argc == 3 ? static_cast<int>(std::strtol(argv[2], nullptr, 10)) : 0;
  if (runs <= 0) {
    std::fprintf(stderr, "Usage: stream_bench MODEL.om RUNS_PER_ROUND\n");
    return 2;
  }
  uint32_t model = 0;
  aclmdlDesc* description = aclmdlCreateDesc();
  check(aclrtSetDevice(0));
  check(aclmdlLoadFromFile(argv[1], &model));
  check(aclmdlGetDesc(description, model));
  std::array<Lane, 4> lanes{};
  for (Lane& lane : lanes) {
    check(aclrtCreateStream(&lane.stream));
    lane.inputs = zeros(description, aclmdlGetNumInputs(description), aclmdlGetInputSizeByIndex);
    lane.outputs = zeros(description, aclmdlGetNumOutputs(description), aclmdlGetOutputSizeByIndex);
  }
  const auto queue = [&](const Lane& lane) {
    check(aclmdlExecuteAsync(model, lane.inputs, lane.outputs, lane.stream));
  };

  report("aclmdlExecute", runs, [&](int) { check(aclmdlExecute(model, lanes[0].inputs, lanes[0].outputs)); });
  report("queued, each awaited", runs, [&](int) {
    queue(lanes[0]);
    check(aclrtSynchronizeStream(lanes[0].stream));
  });
  report("queued on one stream", runs, [&](int) { queue(lanes[0]); });
  report("queued on two streams", runs, [&](int index) { queue(lanes[index % 2]); });
  report("queued on four streams", runs, [&](int index) { queue(lanes[index % 4]); });
}
