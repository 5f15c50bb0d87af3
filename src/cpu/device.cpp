// The host's own cores as a Device.
#include "device/device.h"

#include <cstring>

#include "base/memory.h"
#include "cpu/rewrites/rewrite.h"

namespace jumar {
namespace {

class CpuDevice : public Device {
 public:
  void rewrite(Graph& graph, const RewriteTarget& target, FoldCache* folds) const override {
    rewrite_for_cpu(graph, target.threads, folds, target.prefers_library);
  }
  std::span<const Candidate* const> candidates_for(std::string_view op) const override {
    return jumar::candidates_for(op);
  }

  bool shares_host_memory() const override { return true; }
  std::shared_ptr<std::byte> allocate(size_t bytes) const override { return jumar::allocate(bytes); }
  void copy_in(const void* host, std::byte* target, size_t bytes) const override { std::memcpy(target, host, bytes); }
  void copy_out(const std::byte* source, void* host, size_t bytes) const override { std::memcpy(host, source, bytes); }
};

}  // namespace

const Device& cpu_device() {
  static const auto* const device = new CpuDevice;  // never destroyed, like the kernel table
  return *device;
}

}  // namespace jumar
