#include "cuda/gpu.h"

#include <algorithm>

#include "cpu/rewrites/fuse_elementwise.h"
#include "cpu/rewrites/rewrite.h"
#include "device/candidate_table.h"

namespace jumar::cuda {
namespace {

CandidateTable& gpu_table() {
  static auto* const table = new CandidateTable;  // never destroyed, like the CPU's
  return *table;
}

}  // namespace

// The CPU's rewrites, without those for its caches and its byte products.
void Gpu::rewrite(Graph& graph, const RewriteTarget& /*target*/, FoldCache* folds) const {
  // These run on the CPU, whose kernels want its own operators. A product of dequantised tensors stays on the card.
  if (std::ranges::any_of(graph.nodes, [](const Node& node) { return node.op.ends_with("Integer"); })) {
    lower_quantized(graph);
  }
  lower_and_fuse(graph, folds);
  merge_projections(graph, folds);
  fuse_elementwise(graph);
}

std::span<const Candidate* const> Gpu::candidates_for(std::string_view op) const { return gpu_table().rows_for(op); }

GpuRow::GpuRow(const Candidate& row) { gpu_table().add(row); }

std::span<const Candidate* const> gpu_rows() { return gpu_table().rows(); }

bool has_huge_tensor(const Call& call) {
  const auto is_huge = [](const Tensor& tensor) { return tensor.count() >= int64_t{1} << 30; };
  return std::ranges::any_of(call.inputs(), is_huge) || std::ranges::any_of(call.outputs(), is_huge);
}

}  // namespace jumar::cuda
