// The time per run of a model through AscendCL: called directly, and queued on one or several streams. With a tiny
// model, that is the runtime's own cost. Given a folder for a profile, it measures the profiler's cost instead.
#include <acl/acl.h>
#include <acl/acl_prof.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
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

// Rounds with and without it take turns.
void report_profiler(const char* name, int runs, const std::function<void()>& run) {
  constexpr int kPairs = 101;
  aclprofConfig* config = aclprofCreateConfig(nullptr, 0, ACL_AICORE_NONE, nullptr, ACL_PROF_TASK_TIME);
  const auto time_round = [&] {
    const auto start = std::chrono::steady_clock::now();
    for (int index = 0; index < runs; ++index) run();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / runs;
  };
  std::vector<double> off(kPairs);
  std::vector<double> added(kPairs);
  for (int pair = 0; pair < kPairs; ++pair) {
    off[pair] = time_round();
    check(aclprofStart(config));
    added[pair] = time_round() - off[pair];
    check(aclprofStop(config));
  }
  check(aclprofDestroyConfig(config));
  std::ranges::sort(off);
  std::ranges::sort(added);
  std::printf("%-28s %10.2f us, and %+.2f us (%+.2f%%) with the profiler\n", name, off[kPairs / 2], added[kPairs / 2],
              added[kPairs / 2] / off[kPairs / 2] * 100);
}

}  // namespace

int main(int argc, char** argv) {
  const int runs = argc == 3 || argc == 4 ? static_cast<int>(std::strtol(argv[2], nullptr, 10)) : 0;
  if (runs <= 0) {
    std::fprintf(stderr, "Usage: stream_bench MODEL.om RUNS_PER_ROUND [PROFILE_FOLDER]\n");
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

  const auto execute = [&] { check(aclmdlExecute(model, lanes[0].inputs, lanes[0].outputs)); };
  const auto queue_and_wait = [&] {
    queue(lanes[0]);
    check(aclrtSynchronizeStream(lanes[0].stream));
  };
  if (argc == 4) {
    check(aclprofInit(argv[3], std::strlen(argv[3])));
    report_profiler("aclmdlExecute", runs, execute);
    report_profiler("queued, each awaited", runs, queue_and_wait);
    check(aclprofFinalize());
    return 0;
  }
  report("aclmdlExecute", runs, [&](int) { execute(); });
  report("queued, each awaited", runs, [&](int) { queue_and_wait(); });
  report("queued on one stream", runs, [&](int) { queue(lanes[0]); });
  report("queued on two streams", runs, [&](int index) { queue(lanes[index % 2]); });
  report("queued on four streams", runs, [&](int index) { queue(lanes[index % 4]); });
}
