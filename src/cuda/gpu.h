// What all NVIDIA cards share as a Device: the rewrites and the kernel table. It calls no driver, so a test can plan
// models and compile their kernels without a card.
#pragma once

#include <span>

#include "cuda/launch.h"
#include "device/device.h"

namespace jumar::cuda {

struct CardFacts {
  int capability;  // 90 for Hopper
  int64_t multiprocessors;
  int64_t shared_bytes;  // the most that a block may have

  bool has_clusters() const { return capability >= 90; }
};

class Gpu : public Device {
 public:
  explicit Gpu(CardFacts facts) : facts_(facts) {}
  static const Gpu& of(const Problem& problem) { return static_cast<const Gpu&>(*problem.device); }

  const CardFacts& facts() const { return facts_; }

  void rewrite(Graph& graph, const RewriteTarget& target, FoldCache* folds) const override;
  std::span<const Candidate* const> candidates_for(std::string_view op) const override;
  bool shares_host_memory() const override { return false; }

 private:
  CardFacts facts_;
};

// Adds a row to the table of every Gpu. The examples of the CPU's rows for its operators are its tests too.
struct GpuRow {
  explicit GpuRow(const Candidate& row);
};
std::span<const Candidate* const> gpu_rows();

// Kernels count elements in 32 bits.
bool has_huge_tensor(const Call& call);
inline constexpr const char* kHugeTensor = "a tensor has 2^30 elements or more";

// Makes one product of those that give an attention its queries, keys and values.
void merge_projections(Graph& graph, FoldCache* folds);

}  // namespace jumar::cuda
