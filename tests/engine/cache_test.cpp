// A cache whose input and output are one buffer.
#include <algorithm>

#include "engine/support.h"

namespace jumar {
namespace {

Example one_token() {
  return parse_example(
      "com.microsoft.GroupQueryAttention f32[1,1,32] _ _ f32[1,1,9,8] f32[1,1,9,8] i32{4} i32(5) num_heads=2 "
      "kv_num_heads=1 outputs=3");
}

std::vector<Tensor> run_in_place(const Plan& plan, const std::vector<Tensor>& inputs) {
  std::vector<Tensor> outputs = {Tensor(*plan.output_types()[0]), inputs[1].clone(), inputs[2].clone()};
  for (size_t index = 3; index < plan.output_types().size(); ++index) outputs.emplace_back(*plan.output_types()[index]);
  std::vector<void*> targets(outputs.size());
  for (size_t index = 0; index < outputs.size(); ++index) targets[index] = outputs[index].data();
  plan.execute(std::vector<const void*>{inputs[0].data(), targets[1], targets[2]}, targets);
  return outputs;
}

TEST(Cache, IsAppendedToWhereItLies) {
  const auto [graph, inputs] = one_token();
  const Model model(graph, {.backend = Backend::cpu});
  ASSERT_TRUE(model.static_plan()->appends(1, 1));
  std::vector<Tensor> expected = Model(graph, {.backend = Backend::reference}).run(inputs);
  // A copy would have zeros after the five places that are filled.
  for (const size_t index : {1, 2}) {
    std::ranges::copy(inputs[index].values<float>().subspan(40), expected[index].values<float>().begin() + 40);
  }
  EXPECT_TRUE(are_close(run_in_place(*model.static_plan(), inputs), expected));
}

TEST(Cache, IsCopiedIfAnotherNodeReadsIt) {
  auto [graph, inputs] = one_token();
  Builder builder(graph);
  for (const size_t index : {1, 2})
    builder.output(fmt::format("old{}", index), builder.add("Neg", {graph.inputs[index].value}));
  const Model model(graph, {.backend = Backend::cpu});
  EXPECT_TRUE(
      are_close(run_in_place(*model.static_plan(), inputs), Model(graph, {.backend = Backend::reference}).run(inputs)));
}

}  // namespace
}  // namespace jumar
