// The GPU's rows, on the examples of the CPU's rows for the same operators and on some that only a GPU finds hard.
#include <algorithm>
#include <map>

#include "base/memory.h"
#include "cpu/kernel_check.h"
#include "cuda/gpus.h"
#include "device/choice.h"
#include "device/weight_store.h"
#include "ops/registry.h"

namespace jumar::cuda {
namespace {

// NOLINTBEGIN(bugprone-suspicious-missing-comma): the examples are longer than a line
constexpr std::string_view kOwnExamples[] = {
    // Tensor cores split each number, and cut their sums off.
    "jumar.Linear f32{inf,1,-2} const:f32[3,9]",
    "jumar.Linear f32[5,20]~1e20,2e20 const:f32[20,8]~1e-25,2e-25",
    "jumar.Linear f32[19,9216]~0.5,1 const:f32[9216,24]~0.5,1",
    "nhwc.Conv f32[2,9,9,8] f32[12,4,3,3] f32[12] group=2 pads=[1,1,1,1]",
    "nhwc.Conv f32[1,9,9,8] f32[8,1,3,3] group=8",
    "nhwc.Conv f32[2,13,13,16] const:f32[16,1,7,7] f32[16] f32[2,13,13,16] group=16 pads=[3,3,3,3] activation=Swish",
    "LayerNormalization f32[3,768] f32[768] f32[768]",
    "LayerNormalization f32[3,5,12] f32[5,1] f32[12]",
    "Softmax f32[2,300,40] axis=1",
    "Add f32[6,8,12] f32[8,1]",
    "Mul bf16[3,36] bf16[36]",
    "Pad f32[3,2] i64{7,5,6,4} mode=reflect",
    "Pad f32[3,2] i64{7,5,6,4} mode=wrap",
    "jumar.Attention f32[200,128] f32[200,128] f32[200,128] sizes=[2,200,200,64,64] query=[0,128,1,2,64] "
    "key=[0,1,128,2,64] value=[0,128,1,2,64] output=[0,128,1,2,64] shape=[200,128] scale=0.125",
    "jumar.Attention f32[420,20,4] f32[420,35,4] f32[420,35,4] sizes=[420,20,35,4,4] query=[0,4,1,420,80] "
    "key=[0,1,4,420,140] value=[0,4,1,420,140] output=[0,4,1,420,80] shape=[420,20,4]",
};
// Its sizes are no multiple of any tile, and it is deep enough for every split.
constexpr std::string_view kTiledExample =
    "nhwc.Conv f32[1,12,11,116] const:f32[132,116,3,3] f32[132] f32[1,12,11,132] pads=[1,1,1,1] activation=LeakyRelu "
    "alpha=0.5";
// NOLINTEND(bugprone-suspicious-missing-comma)

std::vector<std::string_view> examples() {
  std::vector<std::string_view> all(std::begin(kOwnExamples), std::end(kOwnExamples));
  const CompilingGpu gpu(kHopper);
  for (const Candidate* row : all_candidates()) {
    if (row->tier == Tier::library) continue;
    for (const std::string_view example : row->tests) {
      if (!gpu.candidates_for(example.substr(0, example.find(' '))).empty()) all.push_back(example);
    }
  }
  return all;
}

struct Request {
  Precision precision = Precision::float32;
  Variation sizes = Variation::none;
  std::string_view variant;
};

// Everything that a row sees is a copy that dies on return, as a plan's graph does.
template <typename Use>
auto with_problem(const Device& device, const KernelCase& example, const Request& request, Use use) {
  std::vector<Tensor> inputs(example.inputs.size());
  for (size_t index = 0; index < inputs.size(); ++index) {
    const Tensor& input = example.inputs[index];
    if (input.present()) inputs[index] = example.constant[index] ? input.clone() : Tensor::placeholder(input.type());
  }
  const TensorTypes types = infer_types(example.node, inputs).value();
  std::vector<Tensor> outputs(example.node.outputs.size());
  for (size_t index = 0; index < outputs.size(); ++index) outputs[index] = Tensor::placeholder(types[index]);
  WeightStore weights(ThreadPool::shared());
  return use(Problem{Call(example.node, inputs, outputs), default_isa(), 1, weights, request.variant, request.sizes,
                     &device, request.precision});
}

Choice choose(const Device& device, const KernelCase& example, const Request& request = {}) {
  return with_problem(device, example, request, [](const Problem& problem) { return choose_kernel(problem); });
}

// A copy of the host's memory on a device, with the same alignment and between poisoned margins.
class Mirror {
 public:
  Mirror(const Device& device, void* host, size_t bytes)
      : device_(device),
        host_(static_cast<std::byte*>(host)),
        bytes_(bytes),
        margin_(kMargin + reinterpret_cast<uintptr_t>(host) % kAlignment),
        block_(device.allocate(2 * margin_ + bytes)) {
    std::vector<std::byte> all(2 * margin_ + bytes, kPoison);
    std::copy_n(host_, bytes, all.data() + margin_);
    device.copy_in(all.data(), block_.get(), all.size());
  }

  std::byte* data() const { return block_.get() + margin_; }

  void copy_back() const {
    std::vector<std::byte> all(2 * margin_ + bytes_);
    device_.copy_out(block_.get(), all.data(), all.size());
    std::copy_n(all.data() + margin_, bytes_, host_);
    std::fill_n(all.data() + margin_, bytes_, kPoison);
    require(std::ranges::count(all, kPoison) == std::ssize(all), "it wrote beside an operand");
  }

 private:
  static constexpr size_t kMargin = 4096;
  static constexpr std::byte kPoison{0xff};  // NaN, which shows a read too

  const Device& device_;
  std::byte* host_;
  size_t bytes_;
  size_t margin_;
  std::shared_ptr<std::byte> block_;
};

// One that takes operands in the host's memory.
Binding mirrored(const Device& device, Binding binding, const KernelCase& example, std::span<const Tensor> outputs) {
  std::vector<Tensor> tensors = example.inputs;
  tensors.insert(tensors.end(), outputs.begin(), outputs.end());
  binding.run = [&device, tensors, inputs = example.inputs.size(), run = binding.run](const Operands& given) {
    std::vector<Operand> operands(given.inputs, given.inputs + inputs);
    operands.insert(operands.end(), given.outputs, given.outputs + (tensors.size() - inputs));
    std::map<void*, Mirror> mirrors;
    for (size_t index = 0; index < operands.size(); ++index) {
      Operand& operand = operands[index];
      if (operand.data == nullptr || tensors[index].count() == 0) continue;
      const View view(operand, tensors[index].type());
      int64_t last = 0;
      for (size_t axis = 0; axis < view.sizes.size(); ++axis) last += (view.sizes[axis] - 1) * view.strides[axis];
      const size_t bytes = (last + 1) * size_of(view.element);
      operand.data = mirrors.try_emplace(operand.data, device, operand.data, bytes).first->second.data();
    }
    const std::unique_ptr<Stream> stream = device.open_stream();
    run({operands.data(), operands.data() + inputs, nullptr, given.pool, stream.get()});
    stream->finish();
    for (const auto& [host, mirror] : mirrors) mirror.copy_back();
  };
  return binding;
}

void check_on(const Device& device, const KernelCase& example, std::span<const Tensor> expected,
              const Request& request) {
  // Four times the rounding of one factor.
  constexpr double kCoarseTolerances[] = {0, 0x1p-9, 0x1p-6};
  const Choice choice = choose(device, example, request);
  ASSERT_NE(choice.candidate, nullptr);
  const double tolerance =
      std::max(choice.candidate->tolerance, kCoarseTolerances[static_cast<int>(request.precision)]);
  EXPECT_NO_THROW(check_binding(mirrored(device, choice.binding, example, expected), example, expected, tolerance))
      << choice.candidate->name << ": " << choice.binding.note << ", " << to_string(request.precision);
}

// Compiles the example's kernels, and gives their count.
size_t compile_for(const CardFacts& card, const KernelCase& example, const Request& request) {
  const CompilingGpu gpu(card);
  const std::vector<Tensor> outputs = with_problem(gpu, example, request, [](const Problem& problem) {
    return std::vector<Tensor>(problem.outputs().begin(), problem.outputs().end());
  });
  std::vector<Operand> operands;
  for (const auto* tensors : {&example.inputs, &outputs}) {
    for (const Tensor& tensor : *tensors) {
      operands.push_back(
          {reinterpret_cast<void*>((operands.size() + 1) << 32), tensor.rank() > 0 ? tensor.dim(-1) : 1});
    }
  }
  const std::unique_ptr<Stream> stream = gpu.open_stream();
  choose(gpu, example, request)
      .binding.run(
          {operands.data(), operands.data() + example.inputs.size(), nullptr, ThreadPool::shared(), stream.get()});
  return gpu.sources.size();
}

bool is_accepted(const KernelCase& example) { return choose(CompilingGpu(kHopper), example).candidate != nullptr; }

TEST(GpuRows, EachHasExamplesAndFewAreDeclined) {
  std::map<const Candidate*, size_t> accepted;
  std::string declined;
  for (const std::string_view example : examples()) {
    const Candidate* row = choose(CompilingGpu(kHopper), KernelCase::parse(example)).candidate;
    ++accepted[row];
    if (row == nullptr) declined += fmt::format("{}\n", example);
  }
  for (const Candidate* row : gpu_rows()) EXPECT_GT(accepted[row], 2U) << row->name;
  EXPECT_LT(accepted[nullptr] * 20, examples().size()) << declined;
}

// Each example is compiled in one of the ways, and the products' only for every third: they are slow, and much alike.
TEST(GpuRows, CompileWithoutACard) {
  const std::vector<std::string_view> all = examples();
  for (size_t index = 0; index < all.size(); ++index) {
    SCOPED_TRACE(std::string(all[index]));
    const KernelCase example = KernelCase::parse(all[index]);
    const Candidate* row = choose(CompilingGpu(kHopper), example).candidate;
    if (row == nullptr || (row->name == "cuda_product" && index % 3 != 0)) continue;
    const Request request{static_cast<Precision>(index / 3 % 3), index % 5 == 0 ? Variation::certain : Variation::none};
    EXPECT_GT(compile_for(index % 4 == 0 ? kAmpere : kHopper, example, request), 0U);
  }
}

// Shares of one list, for GoogleTest's shards to run side by side.
class GpuRowsOnCard : public OnCard, public testing::WithParamInterface<size_t> {
 public:
  static constexpr size_t kShares = 16;
};

TEST_P(GpuRowsOnCard, MatchTheReference) {
  const std::vector<std::string_view> all = examples();
  for (size_t index = GetParam(); index < all.size(); index += kShares) {
    SCOPED_TRACE(std::string(all[index]));
    KernelCase example = KernelCase::parse(all[index]);
    if (!is_accepted(example)) continue;
    const std::vector<Tensor> expected = evaluate(example.node, example.inputs);
    check_on(*card, example, expected, {.sizes = index % 3 == 0 ? Variation::certain : Variation::none});
    const std::string_view row = choose(CompilingGpu(kHopper), example).candidate->name;
    if ((row != "cuda_product" && row != "cuda_attention") || index < 2) continue;
    // The error is relative to the largest sum, which an activation would hide.
    if (example.node.attributes.text("activation", "") != "PRelu") example.node.attributes.erase("activation");
    check_on(*card, example, evaluate(example.node, example.inputs),
             {index % 4 == 0 ? Precision::bfloat16 : Precision::float16});
  }
}

TEST_P(GpuRowsOnCard, MatchTheReferenceInEveryTile) {
  const KernelCase example = KernelCase::parse(kTiledExample);
  const std::vector<Tensor> expected = evaluate(example.node, example.inputs);
  const Candidate& row = *choose(*card, example).candidate;
  for (const Precision precision : {Precision::float32, Precision::float16}) {
    std::vector<std::string> variants = with_problem(*card, example, {precision}, row.variants);
    std::ranges::sort(variants);
    for (size_t index = GetParam(); index < variants.size(); index += kShares) {
      if (index % 2 == (precision == Precision::float32 ? index / 6 : index / 6 + 1) % 2) continue;
      check_on(*card, example, expected, {.precision = precision, .variant = variants[index]});
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Share, GpuRowsOnCard, testing::Range<size_t>(0, GpuRowsOnCard::kShares));

TEST_F(OnCard, Float16DoesNotOverflow) {
  for (const std::string_view text :
       {"jumar.Linear f32[70,200]~-1e6,1e6 const:f32[200,36]", "jumar.Linear f32[7,40] const:f32[40,36]~-1e6,1e6",
        "nhwc.Conv f32[1,7,7,6]~-7e4,7e4 const:f32[10,3,3,3] group=2 pads=[1,1,1,1]",
        "MatMul f32[3,9,20] f32[3,20,7]~-1e6,1e6"}) {
    SCOPED_TRACE(std::string(text));
    const KernelCase example = KernelCase::parse(text);
    check_on(*card, example, evaluate(example.node, example.inputs), {Precision::float16});
  }
}

}  // namespace
}  // namespace jumar::cuda
