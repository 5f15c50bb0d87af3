// Subnormal weights count in full, beside any others and with inputs of any size.
#include <gtest/gtest.h>

#include <cfloat>
#include <cmath>

#include "cpu/kernel_check.h"
#include "ops/registry.h"

namespace jumar {
namespace {

TEST(LiftedWeights, LoseNothingAndOverflowNowhere) {
  const Candidate& row = candidate_named("lifted_weights");
  ThreadPool pool(3);
  for (const char* example : {"jumar.Linear f32[9,40]~0,1 const:f32[21,40]~0,1 transB=1",
                              "nhwc.Conv f32[1,14,14,40]~0,1 const:f32[64,40,3,3]~0,1 pads=[1,1,1,1]",
                              "nhwc.Conv f32[1,6,5,40]~0,1 const:f32[40,1,3,3]~0,1 group=40"}) {
    for (const float size : {1.0F, 1e20F, 1e34F}) {
      KernelCase problem = KernelCase::parse(example);
      // The first filter is subnormal throughout, and the others in every second place.
      const std::span<float> weights = problem.inputs[1].values<float>();
      for (int64_t i = 0; i < std::ssize(weights); ++i) {
        if (i % 2 == 0 || i < std::ssize(weights) / problem.inputs[1].dim(0)) weights[i] *= 1e-39F;
      }
      for (float& x : problem.inputs[0].values<float>()) x *= size;
      const std::vector<Tensor> expected = evaluate(problem.node, problem.inputs);
      const std::vector<double> wanted = expected[0].to_vector<double>();
      for (const Isa isa : isas_of(row)) {
        const Binding binding = bind_case(row, problem, isa, pool);
        const std::vector<double> actual = run_binding(binding, problem, expected, pool).to_vector<double>();
        for (size_t i = 0; i < wanted.size(); ++i) {
          ASSERT_NEAR(actual[i], wanted[i], 1e-5 * wanted[i] + FLT_TRUE_MIN) << example << " " << size << " " << i;
        }
      }
    }
  }
}

}  // namespace
}  // namespace jumar
