// Whole models on the GPU: their plans without a card, and their results with one.
#include <set>
#include <thread>

#include "cuda/gpus.h"
#include "engine/random_net.h"

namespace jumar::cuda {
namespace {

std::vector<Tensor> reference_for(const Graph& graph, std::span<const Tensor> inputs) {
  return Model(graph, {.backend = Backend::reference, .device = &cpu_device()}).run(inputs);
}

std::string kernels_of(const Plan& plan) {
  std::string text;
  for (const StepInfo& step : plan.steps()) text += (text.empty() ? "" : " ") + step.kernel;
  return text;
}

Net encoder_layer(int64_t tokens) {
  Net net;
  const ValueId x = net.input({1, tokens, 64});
  const auto linear = [&](ValueId input) {
    return net.add("Add", {net.add("MatMul", {input, net.weights({64, 64}, 0.2)}), net.weights({64})});
  };
  const auto heads = [&](Shape order) {
    return net.transpose(net.reshape(linear(x), {1, -1, 2, 32}), std::move(order));
  };
  const ValueId scores = net.add("MatMul", {heads({0, 2, 1, 3}), heads({0, 2, 3, 1})});
  const ValueId mixed = net.add("MatMul", {net.add("Softmax", {scores}), heads({0, 2, 1, 3})});
  const ValueId y = net.add("Add", {linear(net.reshape(net.transpose(mixed, {0, 2, 1, 3}), {1, -1, 64})), x});
  net.output(net.add("LayerNormalization", {y, net.weights({64}), net.weights({64})}));
  return net;
}

Graph with_any_length(Graph graph) {
  (*graph.inputs[0].shape)[1] = kUnknownDim;
  for (Port& port : graph.outputs) port.shape.reset();
  for (Value& value : graph.values) {
    if (!value.is_constant()) value.tensor = {};
  }
  return graph;
}

// CumSum has no kernel on the GPU.
Net with_a_host_step() {
  Net net;
  const ValueId x = net.conv(net.input({1, 8, 6, 6}), 8, 3);
  net.output(net.conv(net.add("CumSum", {x, net.builder.scalar(2, DataType::int64)}), 4));
  return net;
}

TEST(GpuPlan, AnEncoderLayerIsFourLaunchesAndThenOneGraph) {
  const CompilingGpu gpu(kHopper);
  const Net net = encoder_layer(20);
  const Model model(net.graph, {.backend = Backend::cpu, .device = &gpu});
  EXPECT_EQ(kernels_of(*model.static_plan()), "cuda_product cuda_attention cuda_product cuda_normalize");
  for (int run = 0; run < 5; ++run) model.run(net.inputs);
  EXPECT_EQ(gpu.sources.size(), 2 * 4U);  // launched once, and recorded once
  EXPECT_EQ(gpu.replays, 4);
}

TEST(GpuPlan, NewLengthsShareTheirKernels) {
  CompilingGpu gpu(kHopper);
  gpu.compiles = false;
  const Model model(with_any_length(encoder_layer(20).graph), {.backend = Backend::cpu, .device = &gpu});
  for (int64_t tokens = 5; tokens < 105; ++tokens)
    model.run(std::vector{Tensor::zeros({DataType::float32, {1, tokens, 64}})});
  EXPECT_EQ(gpu.sources.size(), 400U);
  EXPECT_LT(std::set(gpu.sources.begin(), gpu.sources.end()).size(), 20U);
}

TEST(GpuPlan, ShowsWhatRunsOnTheCpu) {
  const CompilingGpu gpu(kAmpere);
  const Model model(with_a_host_step().graph, {.backend = Backend::cpu, .device = &gpu});
  for (const StepInfo& step : model.static_plan()->steps()) {
    EXPECT_EQ(step.note.starts_with("on the CPU"), step.op == "CumSum") << step.op;
    EXPECT_EQ(step.kernel.starts_with("cuda_"), step.op != "CumSum") << step.op;
  }
}

// The first run launches each kernel, the second records them, and the third only replays.
void expect_right_on(const Device& device, const Model& model, const Graph& graph, const TensorType& input) {
  for (uint64_t run = 0; run < 3; ++run) {
    const std::vector inputs = {random_tensor(input, run)};
    ASSERT_TRUE(are_close(model.run(inputs), reference_for(graph, inputs)))
        << "run " << run << " on " << device.description();
  }
}

class GpuModels : public OnCard, public testing::WithParamInterface<uint64_t> {};

TEST_P(GpuModels, RandomGraphsEqualTheReference) {
  for (uint64_t seed = 6 * GetParam() + 1; seed <= 6 * GetParam() + 6; ++seed) {
    SCOPED_TRACE(seed);
    const RandomNet net(seed, seed % 3 == 0 ? RandomNet::Sizes::varying : RandomNet::Sizes::fixed);
    expect_right_on(*card, Model(net.graph, {.device = card}), net.graph, net.inputs[0].type());
  }
}

INSTANTIATE_TEST_SUITE_P(Share, GpuModels, testing::Range<uint64_t>(0, 16));

TEST_F(OnCard, ShapesChange) {
  const Graph graph = with_any_length(encoder_layer(20).graph);
  const Model model(graph, {.device = card});
  for (const int64_t tokens : {7, 40, 7, 1, 300, 40})
    expect_right_on(*card, model, graph, {DataType::float32, {1, tokens, 64}});
}

TEST_F(OnCard, StepsAndStagesOnTheHost) {
  Net net = with_a_host_step();
  const ValueId x = net.add("Relu", {net.graph.inputs[0].value});
  const ValueId positions = net.builder.cast(net.builder.add("NonZero", {x}), DataType::float32);
  net.output(net.builder.add("Sqrt", {positions}));
  expect_right_on(*card, Model(net.graph, {.device = card}), net.graph, net.inputs[0].type());
}

TEST_F(OnCard, ThreadsShareAModel) {
  const Net net = encoder_layer(33);
  const Model model(net.graph, {.device = card});
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] { expect_right_on(*card, model, net.graph, net.inputs[0].type()); });
  }
}

TEST_F(OnCard, UsesBuffersOnTheCardWhereTheyAre) {
  const Net net = encoder_layer(33);
  const Model model(net.graph, {.device = card});
  const size_t bytes = net.inputs[0].bytes();
  const std::shared_ptr<std::byte> buffers = card->allocate(2 * bytes + 4);
  for (uint64_t run = 0; run < 6; ++run) {
    std::byte* input = buffers.get() + run % 2 * 4;  // with and without the alignment of a vector
    const std::vector inputs = {random_tensor(net.inputs[0].type(), run)};
    card->copy_in(inputs[0].data(), input, bytes);
    model.static_plan()->execute(std::vector<const void*>{input}, std::vector<void*>{input + bytes});
    Tensor output(inputs[0].type());
    card->copy_out(input + bytes, output.data(), bytes);
    ASSERT_TRUE(are_close({output}, reference_for(net.graph, inputs))) << "run " << run;
  }
}

TEST_F(OnCard, ABadIndexIsAnErrorThatLeavesTheModelUsable) {
  Net net;
  net.builder.set_name("lookup");
  net.output(net.add("Gather", {net.weights({5, 3}), net.builder.input("index", {DataType::int64, {2}})}));
  const Model model(net.graph, {.device = card});
  const std::vector good = {Tensor::list({4, -5})};
  for (int run = 0; run < 2; ++run) {
    try {
      model.run(std::vector{Tensor::list({1, 5})});
      ADD_FAILURE() << "it took the index";
    } catch (const Error& error) {
      EXPECT_STREQ(error.what(), "Gather node 'lookup': index 5 is out of range for an axis of size 5");
    }
    EXPECT_TRUE(are_close(model.run(good), reference_for(net.graph, good)));
  }
}

TEST_F(OnCard, RunningOutOfMemoryIsAnError) {
  try {
    card->allocate(size_t{1} << 46);
    ADD_FAILURE() << "the card has 64 TiB";
  } catch (const Error& error) {
    EXPECT_EQ(error.kind(), ErrorKind::out_of_memory) << error.what();
  }
}

}  // namespace
}  // namespace jumar::cuda
