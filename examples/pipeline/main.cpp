// Classifies many photos with streams, events and callbacks, so that decoding, copying and inference overlap.
#include <acl/acl.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <thread>
#include <vector>

#include "../classify/picture.h"

namespace {

// One slot is being filled and one is being computed. The third evens out photos that are slow to decode.
constexpr size_t kSlots = 3;

// AscendCL has already written the cause to standard error.
void check(aclError status) {
  if (status != ACL_SUCCESS) std::exit(1);
}

// A model's input or output, with its counterpart on the host.
struct Port {
  void create(size_t bytes) {
    size = bytes;
    check(aclrtMallocHost(&host, size));
    check(aclrtMalloc(&device, size, ACL_MEM_MALLOC_HUGE_FIRST));
    dataset = aclmdlCreateDataset();
    check(aclmdlAddDatasetBuffer(dataset, aclCreateDataBuffer(device, size)));
  }
  void destroy() const {
    check(aclDestroyDataBuffer(aclmdlGetDatasetBuffer(dataset, 0)));
    check(aclmdlDestroyDataset(dataset));
    check(aclrtFree(device));
    check(aclrtFreeHost(host));
  }

  size_t size;
  void* host;
  void* device;
  aclmdlDataset* dataset;
};

// What one photo needs on its way through.
struct Slot {
  Port input;
  Port output;
  aclrtEvent uploaded;
  aclrtEvent done;
  const char* path;
};

// Runs on the report thread.
void print_result(void* data) {
  const Slot& slot = *static_cast<const Slot*>(data);
  const auto* scores = static_cast<const float*>(slot.output.host);
  const size_t count = slot.output.size / sizeof(float);
  const float* best = std::max_element(scores, scores + count);
  std::printf("%s: class %td, score %.4f\n", slot.path, best - scores, *best);
}

// Returns the side of the square picture that the model takes.
int create_slots(uint32_t model, std::vector<Slot>& slots) {
  aclmdlDesc* description = aclmdlCreateDesc();
  aclmdlIODims shape;
  check(aclmdlGetDesc(description, model));
  check(aclmdlGetInputDims(description, 0, &shape));
  const int side = shape.dimCount == 4 ? static_cast<int>(shape.dims[3]) : 0;
  if (aclmdlGetInputSizeByIndex(description, 0) != sizeof(float) * 3 * side * side ||
      aclmdlGetOutputDataType(description, 0) != ACL_FLOAT) {
    std::fprintf(stderr, "pipeline: the model must take float32[1,3,N,N] and give float32 scores\n");
    std::exit(1);
  }
  for (Slot& slot : slots) {
    slot.input.create(aclmdlGetInputSizeByIndex(description, 0));
    slot.output.create(aclmdlGetOutputSizeByIndex(description, 0));
    check(aclrtCreateEvent(&slot.uploaded));
    check(aclrtCreateEvent(&slot.done));
  }
  check(aclmdlDestroyDesc(description));
  return side;
}

// None of these calls waits.
void submit(Slot& slot, uint32_t model, aclrtStream upload, aclrtStream compute) {
  const Port& in = slot.input;
  const Port& out = slot.output;
  check(aclrtMemcpyAsync(in.device, in.size, in.host, in.size, ACL_MEMCPY_HOST_TO_DEVICE, upload));
  check(aclrtRecordEvent(slot.uploaded, upload));

  check(aclrtStreamWaitEvent(compute, slot.uploaded));
  check(aclmdlExecuteAsync(model, in.dataset, out.dataset, compute));
  check(aclrtMemcpyAsync(out.host, out.size, out.device, out.size, ACL_MEMCPY_DEVICE_TO_HOST, compute));
  // It blocks the stream, so that "done" means that the result has been printed too.
  check(aclrtLaunchCallback(print_result, &slot, ACL_CALLBACK_BLOCK, compute));
  check(aclrtRecordEvent(slot.done, compute));
}

// Skips the photos that cannot be read, and returns whether there were none.
bool classify(uint32_t model, const std::vector<const char*>& paths, aclrtStream upload, aclrtStream compute) {
  std::vector<Slot> slots(kSlots);
  const int side = create_slots(model, slots);
  size_t submitted = 0;
  for (const char* path : paths) {
    try {
      const std::vector<float> pixels = load_picture(path, side);
      Slot& slot = slots[submitted++ % kSlots];
      check(aclrtSynchronizeEvent(slot.done));
      std::copy(pixels.begin(), pixels.end(), static_cast<float*>(slot.input.host));
      slot.path = path;
      submit(slot, model, upload, compute);
    } catch (const std::exception& error) {
      std::fprintf(stderr, "pipeline: %s\n", error.what());
    }
  }
  check(aclrtSynchronizeStream(compute));

  for (const Slot& slot : slots) {
    slot.input.destroy();
    slot.output.destroy();
    check(aclrtDestroyEvent(slot.uploaded));
    check(aclrtDestroyEvent(slot.done));
  }
  return submitted == paths.size();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3) {
    std::fprintf(stderr, "Usage: pipeline MODEL.om PICTURE...\n");
    return 2;
  }
  uint32_t model = 0;
  aclrtContext context = nullptr;
  aclrtStream upload = nullptr;
  aclrtStream compute = nullptr;
  check(aclInit(nullptr));
  check(aclrtSetDevice(0));
  check(aclrtGetCurrentContext(&context));
  check(aclmdlLoadFromFile(argv[1], &model));
  check(aclrtCreateStream(&upload));
  check(aclrtCreateStream(&compute));

  std::atomic<bool> finished(false);
  std::thread reporter([&] {
    check(aclrtSetCurrentContext(context));
    while (!finished) aclrtProcessReport(100);  // a time-out is no cause for alarm
  });
  check(aclrtSubscribeReport(reporter.native_handle(), compute));

  const bool all_read = classify(model, std::vector<const char*>(argv + 2, argv + argc), upload, compute);

  finished = true;
  check(aclrtUnSubscribeReport(reporter.native_handle(), compute));
  reporter.join();
  check(aclrtDestroyStream(compute));
  check(aclrtDestroyStream(upload));
  check(aclmdlUnload(model));
  check(aclrtResetDevice(0));
  check(aclFinalize());
  return all_read ? 0 : 1;
}
