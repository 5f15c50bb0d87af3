#include "cuda/gpus.h"

#include <cstring>

#include "base/environment.h"
#include "cuda/compiler.h"
#include "device/devices.h"

namespace jumar::cuda {
namespace {

class CompilingStream : public LaunchStream {
 public:
  explicit CompilingStream(const CompilingGpu& gpu) : gpu_(gpu) {}

  void add(Launch launch) override {
    EXPECT_LE(launch.shared_bytes, gpu_.facts().shared_bytes);
    EXPECT_TRUE(launch.cluster == 1 || gpu_.facts().has_clusters());
    gpu_.sources.push_back(launch.source());
    if (gpu_.compiles) compile_kernel(launch.source(), gpu_.facts().capability);
  }
  IndexFault* fault() override { return &fault_; }
  bool is_device_memory(const void* /*address*/) const override { return false; }
  void follow_caller() override {}
  void copy(const void* source, void* target, size_t bytes) override { std::memcpy(target, source, bytes); }
  std::unique_ptr<Recording> record(FunctionRef<void()> launch) override {
    launch();
    return std::make_unique<Recording>();
  }
  void replay(const Recording& /*recording*/) override { ++gpu_.replays; }
  void finish() override {}
  void abandon() noexcept override {}

 private:
  const CompilingGpu& gpu_;
  IndexFault fault_{};
};

}  // namespace

void OnCard::SetUp() {
  try {
    card = jumar_cuda_device();
  } catch (const Error& error) {
    ASSERT_NE(environment("JUMAR_DEVICE"), "cuda") << error.what();
    GTEST_SKIP() << error.what();
  }
}

std::shared_ptr<std::byte> CompilingGpu::allocate(size_t bytes) const { return cpu_device().allocate(bytes); }
void CompilingGpu::copy_in(const void* host, std::byte* target, size_t bytes) const {
  std::memcpy(target, host, bytes);
}
void CompilingGpu::copy_out(const std::byte* source, void* host, size_t bytes) const {
  std::memcpy(host, source, bytes);
}
std::unique_ptr<Stream> CompilingGpu::open_stream() const { return std::make_unique<CompilingStream>(*this); }

}  // namespace jumar::cuda
