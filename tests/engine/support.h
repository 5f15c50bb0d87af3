// Builds typed graphs, and compares a graph's optimised plan with its reference plan.
#pragma once

#include <gtest/gtest.h>

#include <cmath>
#include <string>
#include <vector>

#include "engine/model.h"
#include "graph/builder.h"
#include "ops/example.h"

namespace jumar {

// A builder whose values know their shapes at once.
class Net {
 public:
  explicit Net(uint64_t seed = 0) : seed_(seed << 12) {}

  ValueId input(const Shape& shape) {
    inputs.push_back(random_tensor({DataType::float32, shape}, ++seed_));
    return builder.input(fmt::format("x{}", inputs.size()), inputs.back().type());
  }
  void output(ValueId id) { builder.output(fmt::format("y{}", graph.outputs.size()), id); }
  ValueId weights(const Shape& shape, double scale = 1) {
    return builder.constant(random_tensor({DataType::float32, shape}, ++seed_, -scale, scale));
  }
  ValueId list(const Shape& values) { return builder.list(values); }
  ValueId scalar(double value) { return builder.scalar(value); }
  Shape shape(ValueId id) const { return graph.tensor(id).shape(); }

  std::vector<ValueId> add_many(std::string_view op, std::vector<ValueId> ids, size_t count,
                                Attributes attributes = {}) {
    std::vector<ValueId> outputs = builder.add_many(op, std::move(ids), count, std::move(attributes));
    const TensorTypes types = infer_types(graph.nodes.back(), graph.tensors(graph.nodes.back().inputs)).value();
    for (size_t index = 0; index < count; ++index)
      graph.values[outputs[index]].tensor = Tensor::placeholder(types[index]);
    return outputs;
  }
  ValueId add(std::string_view op, std::vector<ValueId> ids, Attributes attributes = {}) {
    return add_many(op, std::move(ids), 1, std::move(attributes))[0];
  }
  ValueId reshape(ValueId id, const Shape& shape) { return add("Reshape", {id, list(shape)}); }
  ValueId transpose(ValueId id, Shape order) { return add("Transpose", {id}, {{"perm", std::move(order)}}); }

  // A square "same" convolution with a bias, which keeps the values near 1.
  ValueId conv(ValueId x, int64_t channels, int64_t kernel = 1, int64_t stride = 1, int64_t groups = 1) {
    const int64_t depth = shape(x)[1] / groups;
    const double scale = std::sqrt(3.0 / static_cast<double>(depth * kernel * kernel));
    return add("Conv", {x, weights({channels, depth, kernel, kernel}, scale), weights({channels})},
               {{"pads", Shape(4, kernel / 2)}, {"strides", Shape(2, stride)}, {"group", groups}});
  }

  Graph graph;
  Builder builder{graph};
  std::vector<Tensor> inputs;

 private:
  uint64_t seed_;
};

// For tests of what the vector kernels choose and pack.
inline Isa best_vector_isa() { return supported_isas().back() == Isa::amx ? Isa::avx512 : supported_isas().back(); }

// The operators of the plan's steps, split by spaces.
inline std::string steps_of(const Net& net) {
  std::string text;
  ThreadPool one(1);
  const Model model(net.graph, {.backend = Backend::cpu, .isa = supported_isas().back(), .pool = &one});
  for (const StepInfo& step : model.static_plan()->steps()) text += (text.empty() ? "" : " ") + step.op;
  return text;
}

inline testing::AssertionResult are_close(const std::vector<Tensor>& actual, const std::vector<Tensor>& expected) {
  for (size_t index = 0; index < expected.size(); ++index) {
    if (actual[index].type() != expected[index].type()) {
      return testing::AssertionFailure() << fmt::format("output {} is {}, not {}", index, actual[index].type(),
                                                        expected[index].type());
    }
    const float* got = actual[index].values<float>().data();
    double error = 0;
    double norm = 0;
    for (const float value : expected[index].values<float>()) {
      const float own = *got++;
      if (!std::isfinite(value) && (own == value || (std::isnan(own) && std::isnan(value)))) continue;
      const double difference = value - own;
      error += difference * difference;
      norm += static_cast<double>(value) * value;
    }
    // Relative L2, with a floor for outputs that are nearly all zero.
    const double limit = 2e-5 * std::sqrt(norm + 0.01 * static_cast<double>(expected[index].count()));
    if (std::isfinite(error) && std::sqrt(error) <= limit) continue;
    return testing::AssertionFailure() << fmt::format("output {} errs by {}, over {}", index, std::sqrt(error), limit);
  }
  return testing::AssertionSuccess();
}

// On every instruction set, on one thread and on three, and twice, since a second run finds a used arena.
inline void expect_matches_reference(const Net& net) {
  static ThreadPool one(1);
  static ThreadPool three(3);
  const std::vector<Tensor> expected = Model(net.graph, {.backend = Backend::reference}).run(net.inputs);
  for (const Isa isa : supported_isas()) {
    for (ThreadPool* pool : {&one, &three}) {
      const Model model(net.graph, {.backend = Backend::cpu, .isa = isa, .pool = pool});
      model.run(net.inputs);
      const std::vector<Tensor> actual = model.run(net.inputs);
      ASSERT_TRUE(are_close(actual, expected))
          << " on " << to_string(isa) << " with " << pool->size() << " threads: " << steps_of(net);
    }
  }
}

}  // namespace jumar
