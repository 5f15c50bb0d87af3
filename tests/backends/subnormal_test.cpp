#include <gtest/gtest.h>

#include <algorithm>

#include "backends/kernel_check.h"
#include "ops/fused/epilogue.h"
#include "ops/registry.h"

namespace jumar {
namespace {

class Subnormals : public testing::TestWithParam<const char*> {};

// Without a bias or a residual, a subnormal that was not flushed shows in the output.
TEST_P(Subnormals, CountAsZero) {
#ifndef __x86_64__
  GTEST_SKIP() << "only x86 flushes them";
#endif
  const Candidate& row = candidate_named(GetParam());
  for (const std::string_view example : row.tests) {
    SCOPED_TRACE(std::string(example));
    KernelCase problem = KernelCase::parse(example);
    for (const size_t index : {size_t{0}, kBiasInput, kResidualInput}) {
      if (index >= problem.inputs.size() || !problem.inputs[index].present()) continue;
      std::ranges::fill(problem.inputs[index].values<float>(), 0.0F);
    }
    const std::vector<Tensor> expected = evaluate(problem.node, problem.inputs);
    std::ranges::fill(problem.inputs[0].values<float>(), 1e-38F);
    check_kernel(row, problem, expected);
  }
}

INSTANTIATE_TEST_SUITE_P(Products, Subnormals,
                         testing::Values("conv_depthwise", "conv_direct", "conv_dots", "conv_fft", "conv_planar",
                                         "conv_transposed", "conv_winograd", "linear", "linear_strassen"),
                         [](const auto& row) { return row.param; });

}  // namespace
}  // namespace jumar
