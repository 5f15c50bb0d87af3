// nhwc.Chain, depth first. Each thread takes a band of the last layer's rows and works down it in strips, so that what
// one layer writes is still in L2 when the next reads it. Between layers there is only a buffer of one strip, in which
// the rows that the next strip needs again are moved to the front.
//
// A strip is an ordinary, smaller problem, bound through the kernel table. So any kernel can be a layer, and a run just
// plays a list of calls. If the chain gives the means of its channels too, each strip is added up as it is finished.
#include <algorithm>
#include <cstring>
#include <map>
#include <tuple>
#include <utility>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/text.h"
#include "cpu/conv/strips.h"
#include "cpu/units.h"
#include "device/choice.h"
#include "kernels/dispatch.h"
#include "kernels/reduce/reduce.h"
#include "ops/fused/epilogue.h"

namespace jumar::cpu {
namespace {

constexpr size_t kMostInputs = kSlopesInput + 1;
constexpr int kNone = -1;
// Buffers that overflow L2 anyway take strips this high, so that the kept rows are moved less often.
constexpr int64_t kRowsBeyondL2 = 4;

struct Layer {
  StripWindow window;
  std::vector<int> sources;   // for each input, which of the chain's it is, or kNone
  int64_t channels;           // of the output
  int64_t buffer_offset = 0;  // of the output in a thread's scratch memory, in bytes

  int64_t row_bytes() const { return window.width.output * channels * kFloatBytes; }
};

// One call of a layer's kernel. Rows count from the start of their tensor or buffer.
struct Task {
  size_t layer;
  size_t kernel;
  int64_t input_row;
  int64_t output_row;
  Rows fresh;  // of the layer's whole output
  Rows kept;   // of the output buffer, to be moved to its front first
};

struct Chain {
  std::vector<Layer> layers;
  std::vector<Binding> kernels;
  std::vector<std::vector<Task>> bands;  // of one image
  int64_t images = 0;
  int64_t buffer_bytes = 0;
  int64_t thread_bytes = 0;  // the buffers, then the kernels' own scratch memory
  ThreadPool* alone = nullptr;
  const kernels::ReduceKernels* reduce = nullptr;  // null without means
  // After the threads' memory, each band of each image has its share of the means, and room for a strip's.
  int64_t shares_offset = 0;
  int64_t share_bytes = 0;

  void operator()(const Operands& operands) const {
    const int64_t band_count = std::ssize(bands);
    const int64_t channels = layers.back().channels;
    operands.pool.parallel_for(images * band_count, [&](int64_t index, int worker) {
      if (reduce != nullptr) std::fill_n(share(operands, index), channels, 0.0F);
      for (const Task& task : bands[index % band_count]) {
        run(task, operands, index / band_count, operands.scratch + worker * thread_bytes);
        if (reduce != nullptr && task.layer + 1 == layers.size()) {
          add_up(task.fresh, operands.outputs[0], index / band_count, share(operands, index));
        }
      }
    });
    for (int64_t image = 0; reduce != nullptr && image < images; ++image) {
      const kernels::LineSet shares{share(operands, image * band_count), channels, band_count,
                                    share_bytes / kFloatBytes};
      reduce->reduce_columns({kernels::Fold::sum}, shares, operands.output(1) + image * channels);
    }
  }

  float* share(const Operands& operands, int64_t index) const {
    return reinterpret_cast<float*>(operands.scratch + shares_offset + index * share_bytes);
  }

  void add_up(Rows rows, const Operand& output, int64_t image, float* means) const {
    const auto& [height, width] = layers.back().window;
    const int64_t channels = layers.back().channels;
    const float* strip =
        static_cast<const float*>(output.data) + (image * height.output + rows.begin) * width.output * output.pitch;
    reduce->reduce_columns(
        {kernels::Fold::sum, kernels::Finish::divide, static_cast<float>(height.output * width.output)},
        {strip, channels, rows.count() * width.output, output.pitch}, means + channels);
    for (int64_t channel = 0; channel < channels; ++channel) means[channel] += means[channels + channel];
  }

  void run(const Task& task, const Operands& operands, int64_t image, std::byte* scratch) const {
    const Layer& layer = layers[task.layer];
    const auto& [height, width] = layer.window;
    const auto in_tensor = [&](const Operand& whole, int64_t rows, int64_t columns, int64_t row) {
      return Operand{static_cast<float*>(whole.data) + (image * rows + row) * columns * whole.pitch, whole.pitch};
    };
    const auto in_buffer = [&](const Layer& owner, int64_t row) {
      return Operand{scratch + owner.buffer_offset + row * owner.row_bytes(), owner.channels};
    };
    Operand inputs[kMostInputs];
    for (size_t index = 0; index < layer.sources.size(); ++index) {
      if (layer.sources[index] != kNone) inputs[index] = operands.inputs[layer.sources[index]];
    }
    inputs[0] = task.layer == 0 ? in_tensor(inputs[0], height.input, width.input, task.input_row)
                                : in_buffer(layers[task.layer - 1], task.input_row);
    if (Operand& residual = inputs[kResidualInput]; residual.data != nullptr) {
      residual = in_tensor(residual, height.output, width.output, task.fresh.begin);
    }
    if (task.kept.count() > 0) {
      std::memmove(in_buffer(layer, 0).data, in_buffer(layer, task.kept.begin).data,
                   task.kept.count() * layer.row_bytes());
    }
    const Operand output = &layer == &layers.back()
                               ? in_tensor(operands.outputs[0], height.output, width.output, task.output_row)
                               : in_buffer(layer, task.output_row);
    kernels[task.kernel].run({inputs, &output, scratch + buffer_bytes, *alone});
  }
};

class ChainBinder {
 public:
  explicit ChainBinder(const Problem& problem) : problem_(problem), body_(problem.attributes().graph("body")) {}

  Binding bind() {
    if (!read_layers()) return decline("a layer cannot be cut into strips");
    static auto* const alone = new ThreadPool(1);  // never destroyed, like the shared pool
    chain_.alone = alone;
    chain_.images = problem_.output(0).dim(0);
    const int64_t rows = problem_.output(0).dim(1);
    const int64_t bands = std::min(rows, divide_up(problem_.threads, chain_.images));
    const bool has_means = problem_.attributes().has("keepdims");
    const int64_t summed_bytes = has_means ? chain_.layers.back().row_bytes() : 0;
    int64_t strip = divide_up(rows, bands);
    if (place_buffers(2) > cache_sizes().level2 * 3 / 4) {
      strip = std::min(strip, kRowsBeyondL2);
    } else {
      while (place_buffers(strip) + strip * summed_bytes > strip_buffer_budget() && strip > 2) --strip;
    }
    strip = divide_up(divide_up(rows, bands), divide_up(divide_up(rows, bands), strip));
    chain_.thread_bytes = chain_.buffer_bytes = place_buffers(strip);

    for (int64_t band = 0; band < bands; ++band) {
      if (!schedule({rows * band / bands, rows * (band + 1) / bands}, strip))
        return decline("a layer has no fast kernel");
    }
    binding_.note = fmt::format("{} in strips of {} rows", join(kernel_names_, ", "), strip);
    chain_.shares_offset = problem_.threads * chain_.thread_bytes;
    if (has_means) {
      chain_.reduce = &kernels::kernels_for<kernels::ReduceKernels>(problem_.isa);
      chain_.share_bytes = round_up(2 * chain_.layers.back().channels * kFloatBytes, kAlignment);
    }
    binding_.scratch_bytes = chain_.shares_offset + chain_.images * bands * chain_.share_bytes;
    binding_.run = std::move(chain_);
    return std::move(binding_);
  }

 private:
  bool read_layers() {
    for (const Node& node : body_.nodes) {
      const std::optional<StripWindow> window = strip_window(Call(node, body_.tensors(node.inputs)));
      if (!window || (!chain_.layers.empty() && node.inputs[0] != (&node - 1)->outputs[0])) return false;
      Layer layer{*window, {}, body_.tensor(node.outputs[0]).dim(-1)};
      for (const ValueId id : node.inputs) {
        const auto port = std::ranges::find(body_.inputs, id, &Port::value);
        const bool is_from_outside = port != body_.inputs.end();
        if (!is_from_outside && id != kNoValue && !layer.sources.empty()) return false;
        layer.sources.push_back(is_from_outside ? static_cast<int>(port - body_.inputs.begin()) : kNone);
      }
      chain_.layers.push_back(std::move(layer));
    }
    kernel_names_.resize(chain_.layers.size());
    // Each of these holds unless a layer's kernel says otherwise.
    for (size_t index = 0; index < body_.inputs.size(); ++index) {
      (problem_.input(index).has_data() ? binding_.packed_inputs : binding_.pitched_inputs) |= operand_bit(index);
    }
    binding_.pitched_outputs = operand_bit(0);
    return true;
  }

  // Gives the bytes of all buffers, for strips of this many rows of the last layer.
  int64_t place_buffers(int64_t rows) {
    // A buffer of which no rows are kept is free again once it is read, so every other layer can use the same.
    std::vector<Layer*> sharers[2];
    int64_t shared_bytes[2] = {};
    int64_t bytes = 0;
    for (size_t index = chain_.layers.size() - 1; index > 0; --index) {
      const StripWindow& reader = chain_.layers[index].window;
      Layer& writer = chain_.layers[index - 1];
      rows = std::min(reader.reach({0, rows}).count(), reader.height.input);
      const int64_t own_bytes = round_up(rows * writer.row_bytes(), kAlignment);
      if (reader.overlap() == 0) {
        sharers[index % 2].push_back(&writer);
        shared_bytes[index % 2] = std::max(shared_bytes[index % 2], own_bytes);
      } else {
        writer.buffer_offset = std::exchange(bytes, bytes + own_bytes);
      }
    }
    for (int parity = 0; parity < 2; bytes += shared_bytes[parity++]) {
      for (Layer* layer : sharers[parity]) layer->buffer_offset = bytes;
    }
    return bytes;
  }

  bool schedule(Rows band, int64_t strip) {
    std::vector<Task>& tasks = chain_.bands.emplace_back();
    std::vector<Rows> held(chain_.layers.size());  // by each layer's buffer
    for (int64_t row = band.begin; row < band.end; row += strip) {
      // From the last layer back, each works out what the one before must add to its buffer.
      const int64_t first_task = std::ssize(tasks);
      Rows wanted{row, std::min(row + strip, band.end)};
      for (size_t index = chain_.layers.size(); index-- > 0;) {
        const bool is_last = index + 1 == chain_.layers.size();
        const Rows fresh{std::max(wanted.begin, held[index].end), wanted.end};
        if (!is_last) tasks[first_task].input_row = fresh.count() > 0 ? 0 : wanted.begin - held[index].begin;
        if (fresh.count() <= 0) break;
        const std::optional<size_t> kernel = bind_strip(index, fresh);
        if (!kernel) return false;
        const Rows kept{wanted.begin - held[index].begin, fresh.begin - held[index].begin};
        const int64_t output_row = is_last ? fresh.begin : kept.count();
        held[index] = wanted;
        wanted = chain_.layers[index].window.inputs(fresh);
        tasks.insert(tasks.begin() + first_task, {index, *kernel, wanted.begin, output_row, fresh, kept});
      }
    }
    return true;
  }

  std::optional<size_t> bind_strip(size_t index, Rows rows) {
    const Layer& layer = chain_.layers[index];
    const ConvAxis& width = layer.window.width;
    const Rows reach = layer.window.reach(rows);
    const Rows present = layer.window.inputs(rows);
    const Shape pads = {present.begin - reach.begin, width.pad, reach.end - present.end,
                        std::max<int64_t>(0, width.reach() - width.pad - width.input)};
    const auto [known, is_new] = bound_.try_emplace({index, rows.count(), pads}, chain_.kernels.size());
    if (!is_new) return known->second;

    Node node = body_.nodes[index];
    node.attributes.erase("auto_pad");
    node.attributes.erase("ceil_mode");
    node.attributes.set({"pads", pads});
    std::vector<Tensor> inputs;
    inputs.reserve(layer.sources.size());
    for (const int source : layer.sources) inputs.push_back(source == kNone ? Tensor() : problem_.input(source));
    inputs[0] = Tensor::placeholder(
        {DataType::float32, {1, present.count(), width.input, body_.tensor(node.inputs[0]).dim(-1)}});
    Tensor output = Tensor::placeholder({DataType::float32, {1, rows.count(), width.output, layer.channels}});
    if (node.input(kResidualInput) != kNoValue) inputs[kResidualInput] = output;
    Choice choice = choose_kernel({{node, inputs, {&output, 1}},
                                   problem_.isa,
                                   1,
                                   problem_.weights,
                                   {},
                                   problem_.sizes,
                                   nullptr,
                                   problem_.precision});
    if (choice.candidate == nullptr) return std::nullopt;

    const Binding& inner = choice.binding;
    for (size_t input = 0; input < layer.sources.size(); ++input) {
      const OperandMask outer = layer.sources[input] == kNone ? 0 : operand_bit(layer.sources[input]);
      if ((inner.packed_inputs & operand_bit(input)) == 0) binding_.packed_inputs &= ~outer;
      if ((inner.pitched_inputs & operand_bit(input)) == 0) binding_.pitched_inputs &= ~outer;
    }
    if (&layer == &chain_.layers.back()) binding_.pitched_outputs &= inner.pitched_outputs;
    const int64_t scratch_bytes = round_up(static_cast<int64_t>(inner.scratch_bytes), kAlignment);
    chain_.thread_bytes = std::max(chain_.thread_bytes, chain_.buffer_bytes + scratch_bytes);
    kernel_names_[index] = choice.candidate->name;
    chain_.kernels.push_back(std::move(choice.binding));
    return known->second;
  }

  const Problem& problem_;
  const Graph& body_;
  Chain chain_;
  Binding binding_;
  std::vector<std::string> kernel_names_;
  std::map<std::tuple<size_t, int64_t, Shape>, size_t> bound_;  // kernels by layer, rows and padding
};

constexpr std::string_view kChainTests[] = {
    "nhwc.Chain | nhwc.Conv f32[1,37,90,5] const:f32[99,5,1,1] const:f32[99] activation=Swish"
    " | nhwc.Conv const:f32[99,1,3,3] group=99 pads=[1,1,1,1] | nhwc.Conv const:f32[5,99,1,1] _ f32[1,37,90,5]",
    "nhwc.Chain | nhwc.Conv f32[2,61,200,3] const:f32[33,3,3,3] _ f32[2,31,100,33] strides=[2,2] auto_pad=SAME_UPPER"
    " | nhwc.MaxPool kernel_shape=[3,3] strides=[2,2] ceil_mode=1",
    "nhwc.Chain | nhwc.Conv f32[1,9,300,2] const:f32[70,2,1,1] | nhwc.Conv f32[70,1,5,5] group=70 pads=[2,2,2,2]"
    " | nhwc.Conv const:f32[70,1,3,3] group=70 pads=[2,2,2,2] dilations=[2,2] | nhwc.Conv const:f32[3,70,1,1] "
    "strides=[3,2]",
};
constexpr std::string_view kChainBenchmarks[] = {
    "nhwc.Chain | nhwc.Conv f32[1,112,112,16] const:f32[96,16,1,1] const:f32[96]"
    " | nhwc.Conv const:f32[96,1,3,3] const:f32[96] group=96 strides=[2,2] pads=[1,1,1,1]"
    " | nhwc.Conv const:f32[24,96,1,1] const:f32[24]",
};

const CandidateRegistration kChainRow({.name = "depth_first",
                                       .operators = "nhwc.Chain",
                                       .tier = Tier::tuned,
                                       .bind = [](const Problem& problem) { return ChainBinder(problem).bind(); },
                                       .tests = kChainTests,
                                       .benchmarks = kChainBenchmarks,
                                       .tolerance = 5e-6});

}  // namespace
}  // namespace jumar::cpu
