// Where a model runs. A device owns memory, the rewrites that suit a graph to its kernels, and those kernels. It lives
// as long as the process, and any number of threads may call it at once. Every call is complete when it returns.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "device/candidate.h"
#include "device/stream.h"

namespace jumar {

class FoldCache;

// What a graph is rewritten for.
struct RewriteTarget {
  Isa isa;
  int threads;
  bool prefers_library;  // no rewrite may take work away from a library's kernels
  Precision precision = Precision::float32;
};

class Device {
 public:
  virtual ~Device() = default;

  // Once for each Program. Sizes may vary (graph/dim.h). The result is never stored.
  virtual void rewrite(Graph& graph, const RewriteTarget& target, FoldCache* folds) const = 0;
  // In the order in which they are asked. A node that all decline runs on the host, between copies.
  virtual std::span<const Candidate* const> candidates_for(std::string_view op) const = 0;

  // If not, only the device and its kernels may dereference what allocate() gives.
  virtual bool shares_host_memory() const = 0;
  // Aligned and uninitialised.
  virtual std::shared_ptr<std::byte> allocate(size_t bytes) const = 0;
  virtual void copy_in(const void* host, std::byte* target, size_t bytes) const = 0;
  virtual void copy_out(const std::byte* source, void* host, size_t bytes) const = 0;
  // Null if its kernels are complete when they return. Otherwise they only add to Operands::stream.
  virtual std::unique_ptr<Stream> open_stream() const { return nullptr; }

  // For people. Empty for the CPU.
  virtual std::string description() const { return {}; }
};

// The default device. Its room, which comes later, defines this.
const Device& cpu_device();

}  // namespace jumar
