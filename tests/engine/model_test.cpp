#include <atomic>
#include <cstdlib>
#include <cstring>
#include <thread>

#include "engine/support.h"

namespace {
std::atomic<int64_t> allocations = 0;
}

void* operator new(size_t bytes) {
  ++allocations;
  if (void* block = std::malloc(bytes)) return block;
  throw std::bad_alloc();
}
void* operator new(size_t bytes, const std::nothrow_t& /*unused*/) noexcept { return std::malloc(bytes); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { std::free(block); }

namespace jumar {
namespace {

bool same_bytes(const Tensor& a, const Tensor& b) {
  return a.type() == b.type() && std::memcmp(a.data(), b.data(), a.bytes()) == 0;
}

class SmallNet : public Net {
 public:
  SmallNet() {
    const ValueId x = add("Relu", {conv(input({1, 3, 20, 20}), 32, 3)});
    const ValueId pooled = add("MaxPool", {conv(conv(x, 32, 3, 1, 32), 64, 3)}, {{"kernel_shape", Shape{2, 2}}});
    output(add("Softmax", {add("ReduceMean", {pooled, list({2, 3})}, {{"keepdims", 0}})}));
  }
};

const EngineOptions kCpu{.backend = Backend::cpu, .isa = best_vector_isa()};

TEST(Model, ExecutingAllocatesNothing) {
  const SmallNet net;
  const Model model(net.graph, kCpu);
  Tensor result = model.run(net.inputs)[0];
  const void* input = net.inputs[0].data();
  void* output = result.data();
  const int64_t before = allocations;
  model.static_plan()->execute({&input, 1}, {&output, 1});
  EXPECT_EQ(allocations, before);
  EXPECT_GT(before, 0);
}

TEST(Model, ManyThreadsRunOnePlan) {
  const SmallNet net;
  const Model model(net.graph);
  const Tensor expected = model.run(net.inputs)[0];
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int round = 0; round < 30; ++round) EXPECT_TRUE(same_bytes(model.run(net.inputs)[0], expected));
    });
  }
}

TEST(Model, OutputMayOverwriteInput) {
  Net net;
  net.output(net.add("MatMul", {net.input({40, 200}), net.weights({200, 200})}));
  const Model model(net.graph);
  Tensor buffer = net.inputs[0].clone();
  void* data = buffer.data();
  model.static_plan()->execute({&data, 1}, {&data, 1});
  EXPECT_TRUE(same_bytes(buffer, model.run(net.inputs)[0]));
}

TEST(Model, OutputsMayRepeatOrBeInputsOrConstants) {
  Net net;
  const ValueId x = net.input({3, 4});
  const ValueId y = net.add("Neg", {x});
  const ValueId constant = net.weights({2});
  for (const ValueId id : {y, x, y, constant}) net.output(id);
  const std::vector<Tensor> outputs = Model(net.graph).run(net.inputs);
  EXPECT_EQ(outputs[0].values<float>()[5], -net.inputs[0].values<float>()[5]);
  EXPECT_TRUE(same_bytes(outputs[1], net.inputs[0]));
  EXPECT_TRUE(same_bytes(outputs[2], outputs[0]));
  EXPECT_TRUE(same_bytes(outputs[3], net.graph.tensor(constant)));
}

TEST(Model, UsesTheCallersMemory) {
  const SmallNet net;
  const MemoryNeeds needs = Model::measure(net.graph, kCpu);
  Tensor weights = Tensor::zeros({DataType::uint8, {static_cast<int64_t>(needs.weight_bytes)}});
  Tensor work = Tensor::zeros({DataType::uint8, {static_cast<int64_t>(needs.work_bytes)}});
  EngineOptions options = kCpu;
  options.weight_memory = {weights.data(), weights.bytes()};
  options.work_memory = {work.data(), work.bytes()};
  EXPECT_TRUE(same_bytes(Model(net.graph, options).run(net.inputs)[0], Model(net.graph, kCpu).run(net.inputs)[0]));
  EXPECT_FALSE(same_bytes(weights, Tensor::zeros(weights.type())));
  EXPECT_FALSE(same_bytes(work, Tensor::zeros(work.type())));
}

TEST(Model, PlansForEachShapeShareWeightsAndAreBounded) {
  Net net;
  net.output(net.add("MatMul", {net.input({1, 64}), net.weights({64, 64})}));
  net.graph.inputs[0].shape = Shape{kUnknownDim, 64};
  const Model model(net.graph, kCpu);
  const auto plan_for = [&](int64_t rows) { return model.plan_for({{DataType::float32, {rows, 64}}}); };
  const std::weak_ptr<const Plan> first = plan_for(1);
  EXPECT_EQ(plan_for(1), first.lock());
  for (int64_t rows = 2; rows < 100; ++rows) ASSERT_EQ(plan_for(rows)->memory().weight_bytes, 64 * 64 * sizeof(float));
  EXPECT_TRUE(first.expired());
  EXPECT_THROW(model.plan_for({{DataType::float32, {1, 65}}}), Error);
}

}  // namespace
}  // namespace jumar
