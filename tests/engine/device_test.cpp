// A device whose memory faults when the host touches it. The engine must reach that only through the Device.
#include <sys/mman.h>

#include <atomic>
#include <cstring>

#include "engine/random_net.h"

namespace jumar {
namespace {

// A block's memory lies this far behind the address that the engine gets, at which nothing can be read.
constexpr size_t kReach = size_t{1} << 28;

template <typename T>
T* within_device(T* address) {
  return reinterpret_cast<T*>(reinterpret_cast<uintptr_t>(address) + kReach);
}

std::atomic<int> own_runs = 0;

Binding bind_add(const Problem& problem) {
  if (problem.input(0).type() != problem.input(1).type() || problem.input(0).element() != DataType::float32) {
    return decline("it adds only floats of one shape");
  }
  return {.run = [count = problem.input(0).count()](const Operands& operands) {
    ++own_runs;
    for (int64_t i = 0; i < count; ++i) {
      within_device(operands.output(0))[i] = within_device(operands.input(0))[i] + within_device(operands.input(1))[i];
    }
  }};
}

class SealedDevice : public Device {
 public:
  void rewrite(Graph& /*graph*/, const RewriteTarget& /*target*/, FoldCache* /*folds*/) const override {}
  std::span<const Candidate* const> candidates_for(std::string_view op) const override {
    static const Candidate kAdd{.name = "sealed_add", .operators = "Add", .bind = bind_add};
    static const Candidate* const kRow = &kAdd;
    return {&kRow, op == "Add" ? 1U : 0U};
  }

  bool shares_host_memory() const override { return false; }
  std::shared_ptr<std::byte> allocate(size_t bytes) const override {
    void* block = mmap(nullptr, 2 * kReach, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(block != MAP_FAILED && mprotect(within_device(block), bytes, PROT_READ | PROT_WRITE) == 0, "no memory");
    return {static_cast<std::byte*>(block), [](std::byte* start) { munmap(start, 2 * kReach); }};
  }
  void copy_in(const void* host, std::byte* target, size_t bytes) const override {
    std::memcpy(within_device(target), host, bytes);
  }
  void copy_out(const std::byte* source, void* host, size_t bytes) const override {
    std::memcpy(host, within_device(source), bytes);
  }
};

TEST(Device, RunsGraphsThoughTheHostCannotReadItsMemory) {
  if (default_isa() == Isa::scalar) GTEST_SKIP() << "without SIMD the engine asks no device for kernels";
  const SealedDevice device;
  for (uint64_t seed = 1; seed <= 60; ++seed) {
    SCOPED_TRACE(seed);
    const RandomNet net(seed, seed % 2 == 0 ? RandomNet::Sizes::fixed : RandomNet::Sizes::varying);
    const Model model(net.graph, {.backend = Backend::cpu, .device = &device});
    const Model reference(net.graph, {.backend = Backend::reference});
    ASSERT_TRUE(are_close(model.run(net.inputs), reference.run(net.inputs)));
  }
  EXPECT_GT(own_runs, 10);
}

// In the host's memory, with a kernel that writes one number too many.
class CarelessDevice : public SealedDevice {
 public:
  std::span<const Candidate* const> candidates_for(std::string_view op) const override {
    static const Candidate kNeg{.name = "overrun", .operators = "Neg", .bind = [](const Problem& problem) {
                                  return Binding{.run = [count = problem.output(0).count()](const Operands& operands) {
                                    for (int64_t i = 0; i <= count; ++i) operands.output(0)[i] = 0;
                                  }};
                                }};
    static const Candidate* const kRow = &kNeg;
    return {&kRow, op == "Neg" ? 1U : 0U};
  }
  bool shares_host_memory() const override { return true; }
  std::shared_ptr<std::byte> allocate(size_t bytes) const override { return cpu_device().allocate(bytes); }
};

TEST(ArenaDeathTest, ShowsAnOverrunToAddressSanitizer) {
#ifndef __SANITIZE_ADDRESS__
  GTEST_SKIP() << "needs AddressSanitizer";
#endif
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  Net net;
  net.output(net.add("Abs", {net.add("Abs", {net.add("Neg", {net.input({16})})})}));
  const CarelessDevice device;
  EXPECT_DEATH(Model(net.graph, {.backend = Backend::cpu, .device = &device}).run(net.inputs), "use-after-poison");
}

}  // namespace
}  // namespace jumar
