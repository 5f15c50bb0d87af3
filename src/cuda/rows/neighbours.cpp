// Resize and LRN: each output is made of a few neighbouring inputs.
#include "cpu/streaming.h"
#include "cuda/gpu.h"
#include "cuda/rows/map.h"
#include "ops/image/resize.h"

namespace jumar::cuda {
namespace {

// A ResizeAxis on the card. Both tables are null if it is unchanged.
struct ResizeTables {
  int64_t taps = 1;
  std::shared_ptr<std::byte> sources;
  std::shared_ptr<std::byte> weights;
};

template <typename T, typename Given>
std::shared_ptr<std::byte> upload_table(const Device& device, const std::vector<Given>& given) {
  const std::vector<T> table(given.begin(), given.end());
  std::shared_ptr<std::byte> copy = device.allocate(table.size() * sizeof(T));
  device.copy_in(table.data(), copy.get(), table.size() * sizeof(T));
  return copy;
}

Binding bind_resize(const Problem& problem) {
  if (problem.input(0).element() != DataType::float32) return cpu::decline_type(problem.input(0));
  if (has_huge_tensor(problem)) return decline(kHugeTensor);
  std::vector<ResizeTables> tables;
  for (const ResizeAxis& axis : resolve_resize(problem)) {
    if (!axis.outside.empty()) return decline("its region reaches beyond the input");
    tables.emplace_back();
    if (axis.unchanged) continue;
    tables.back() = {axis.taps, upload_table<int32_t>(*problem.device, axis.sources),
                     upload_table<float>(*problem.device, axis.weights)};
  }
  const auto run = [tables, input = problem.input(0).type(), output = problem.output(0).type(),
                    sizes = problem.sizes](const Operands& operands) {
    Map map(sizes, View(operands.outputs[0], output));
    std::vector<std::string> positions;
    // One sum within the other, as in the reference: "{before} element {after}".
    std::string before;
    std::string after;
    for (const ResizeTables& table : tables) {
      const int64_t axis = std::ssize(positions);
      positions.push_back(map.position(axis));
      if (!table.sources) continue;
      std::string entry = positions.back();
      if (table.taps > 1) {
        entry = fmt::format("{} * {} + tap{}", entry, table.taps, axis);
        before +=
            fmt::format("[&] {{ float sum = 0; for (int tap{0} = 0; tap{0} < {1}; ++tap{0}) sum = fmaf({2}[{3}], ",
                        axis, table.taps, map.launch().pointer(table.weights.get(), DataType::float32), entry);
        after += ", sum); return sum; }()";
      }
      positions.back() = fmt::format("{}[{}]", map.launch().pointer(table.sources.get(), DataType::int32), entry);
    }
    const std::string element = map.read_at(View(operands.inputs[0], input), positions);
    std::move(map).finish(before + element + after, operands);
  };
  return {.run = run, .packed_inputs = cpu::constant_parameters(problem), .pitched_inputs = 1, .pitched_outputs = 1};
}

const GpuRow kResizeRow({.name = "cuda_resize", .operators = "Resize", .bind = bind_resize, .tolerance = 5e-7});

Binding bind_local_response(const Problem& problem) {
  if (has_huge_tensor(problem)) return decline(kHugeTensor);
  const auto run = [attributes = problem.attributes(), type = problem.input(0).type(),
                    sizes = problem.sizes](const Operands& operands) {
    const int64_t size = attributes.integer("size");
    const int64_t channels = type.shape.back();
    const View input(operands.inputs[0], type);
    Map map(sizes, View(operands.outputs[0], type));
    map.add_statement(fmt::format("const float* x = &{};", map.launch().element(input, "index + lane")));
    map.add_statement(fmt::format("const int channel = {};", map.position(std::ssize(type.shape) - 1)));
    map.add_statement(fmt::format(
        "float sum = 0; for (int at = -min(channel, {}); at <= min({} - channel, {}); ++at) sum += x[at] * x[at];",
        std::min((size - 1) / 2, channels), channels - 1, std::min(size / 2, channels)));
    std::move(map).finish(fmt::format("*x / powf(fmaf({}, sum, {}), {})",
                                      literal(attributes.real("alpha", 1e-4F) / static_cast<float>(size)),
                                      literal(attributes.real("bias", 1)), literal(attributes.real("beta", 0.75F))),
                          operands);
  };
  return {.run = run, .pitched_inputs = 1, .pitched_outputs = 1};
}

const GpuRow kLocalResponseRow(
    {.name = "cuda_local_response", .operators = "nhwc.LRN", .bind = bind_local_response, .tolerance = 1e-6});

}  // namespace
}  // namespace jumar::cuda
