// An output's error depends only on the numbers that it is made from. Each row of the kernel table is held to that on
// its own examples, with seeded outliers. docs/operators.md states the bound.
#include <gtest/gtest.h>

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <random>

#include "base/text.h"
#include "cpu/kernel_check.h"
#include "device/library.h"
#include "ops/fused/epilogue.h"
#include "ops/registry.h"

namespace jumar {
namespace {

// Of the sum of the magnitudes of an output's terms.
constexpr double kBound = 1e-4;
constexpr double kBfloat16Bound = 0x1.02p-7;  // two roundings to 8 bits

using Verdict = std::function<bool(size_t index, double actual)>;

// Visits the examples whose first input is a float32 tensor that comes at run time.
void for_each_example(const std::function<void(const Candidate&, KernelCase, std::mt19937&)>& visit) {
  std::mt19937 random(1);
  for (const Candidate* row : all_candidates()) {
    if (row->tier == Tier::library && library_state(row->library).module == nullptr) continue;
    for (const std::string_view example : row->tests) {
      if (example.find("accuracy_level=4") != std::string_view::npos) continue;  // the model asks for shared scales
      SCOPED_TRACE(fmt::format("{}: {}", row->name, example));
      KernelCase problem = KernelCase::parse(example);
      const Tensor& x = problem.inputs.at(0);
      if (x.element() == DataType::float32 && x.count() > 0 && !problem.constant[0]) visit(*row, problem, random);
    }
  }
}

// With `may_decline`, a row may refuse such weights.
void expect_all(const Candidate& row, const KernelCase& problem, const std::vector<Tensor>& expected,
                const Verdict& is_right, bool may_decline = false) {
  static ThreadPool pool(3);
  for (const Isa isa : isas_of(row)) {
    for (const Binding& binding : bind_variants(row, problem, isa, pool, may_decline)) {
      const std::vector<double> actual = run_binding(binding, problem, expected, pool).to_vector<double>();
      for (size_t i = 0; i < actual.size(); ++i) {
        if (is_right(i, actual[i])) continue;
        ADD_FAILURE() << to_string(isa) << " (" << binding.note << "): element " << i << " is " << actual[i]
                      << ", but must be " << expected[0].to_vector<double>()[i];
        break;
      }
    }
  }
}

TEST(Isolation, AnOutlierChangesOnlyWhatItIsPartOf) {
  for_each_example([](const Candidate& row, KernelCase problem, std::mt19937& random) {
    const std::vector<double> clean = evaluate(problem.node, problem.inputs)[0].to_vector<double>();
    double largest = 0;
    for (const double value : clean) largest = std::max(largest, std::isfinite(value) ? std::fabs(value) : 0);
    const std::span<float> x = problem.inputs[0].values<float>();
    for (const float outlier : {random() % 2 == 0 ? NAN : -INFINITY, random() % 2 == 0 ? -9999.0F : -FLT_MAX}) {
      SCOPED_TRACE(outlier);
      float& place = x[random() % x.size()];
      const float before = std::exchange(place, outlier);
      const std::vector<Tensor> expected = evaluate(problem.node, problem.inputs);
      const std::vector<double> wanted = expected[0].to_vector<double>();
      expect_all(row, problem, expected, [&](size_t i, double actual) {
        if (wanted[i] != clean[i]) return !std::isnan(outlier) || std::isnan(actual) == std::isnan(wanted[i]);
        return actual == wanted[i] || std::fabs(actual - wanted[i]) <= row.tolerance * largest;
      });
      place = before;
    }
  });
}

// Takes the activation away, and tells whether a sum of products is left.
bool make_linear(KernelCase& problem) {
  const std::vector<std::string_view> sums =
      split("nhwc.Conv nhwc.ConvTranspose jumar.FftConv jumar.Linear MatMul", ' ');
  if (std::ranges::count(sums, problem.node.op) == 0) return false;
  for (const char* name : {"activation", "alpha", "beta"}) problem.node.attributes.erase(name);
  const size_t count = std::min(problem.inputs.size(), kSlopesInput);
  problem.node.inputs.resize(count);
  problem.inputs.resize(count);
  return true;
}

void expect_plain_accuracy(const Candidate& row, const KernelCase& problem, double floor) {
  std::vector<Tensor> magnitudes;
  for (const Tensor& input : problem.inputs) {
    if (!magnitudes.emplace_back(input.present() ? input.clone() : input).present()) continue;
    for (float& value : magnitudes.back().values<float>()) value = std::fabs(value);
  }
  const std::vector<double> sizes = evaluate(problem.node, magnitudes)[0].to_vector<double>();
  const std::vector<Tensor> expected = evaluate(problem.node, problem.inputs);
  const std::vector<double> wanted = expected[0].to_vector<double>();
  const auto is_right = [&](size_t i, double actual) {
    return std::fabs(actual - wanted[i]) <=
           (row.precision == Precision::float32 ? kBound : kBfloat16Bound) * sizes[i] + floor;
  };
  expect_all(row, problem, expected, is_right, /*may_decline=*/true);
}

void drop_addends(KernelCase& problem) {
  for (size_t index = kBiasInput; index < problem.inputs.size(); ++index) {
    if (problem.inputs[index].present()) std::ranges::fill(problem.inputs[index].values<float>(), 0.0F);
  }
}

TEST(Isolation, FaintAndEmptyRegionsKeepTheirPrecision) {
  for_each_example([](const Candidate& row, KernelCase problem, std::mt19937& random) {
    if (!make_linear(problem)) return;
    drop_addends(problem);
    const std::span<float> x = problem.inputs[0].values<float>();
    const float factors[] = {1, 1, 0, 1e-2F, 1e-4F, 1e3F, 1e6F, 1e-25F};
    for (size_t i = 0; i < x.size();) {
      const float factor = factors[random() % std::size(factors)];
      for (const size_t end = std::min(x.size(), i + 1 + random() % (1 + x.size() / 3)); i < end; ++i) x[i] *= factor;
    }
    expect_plain_accuracy(row, problem, 0);
  });
}

TEST(Isolation, LargeFeaturesDoNotReachFiltersThatIgnoreThem) {
  for_each_example([](const Candidate& row, KernelCase problem, std::mt19937& random) {
    if (!make_linear(problem) || problem.inputs[kWeightsInput].rank() < 2) return;
    Tensor& x = problem.inputs[0];
    Tensor& w = problem.inputs[kWeightsInput];
    const bool is_planar = problem.node.attributes.flag("planar_input");
    const int64_t channels = x.dim(is_planar ? 1 : -1);
    const int64_t step = is_planar ? x.count() / x.dim(0) / channels : 1;
    const int64_t large = 1 + channels / 20;
    for (int64_t i = 0; i < x.count(); ++i) x.values<float>()[i] *= i / step % channels < large ? 1e6F : 1;
    // Whichever of the first two axes has the channels, the first filters lack the first of them.
    const int64_t taps = w.count() / w.dim(0) / w.dim(1);
    const float remainder = random() % 2 == 0 ? 0 : 1e-4F;
    for (int64_t i = 0; i < w.count(); ++i) {
      if (i / taps / w.dim(1) < large && i / taps % w.dim(1) < large) w.values<float>()[i] *= remainder;
    }
    expect_plain_accuracy(row, problem, 0);
  });
}

TEST(Isolation, SubnormalSumsAreNotZero) {
  for_each_example([](const Candidate& row, KernelCase problem, std::mt19937& random) {
    if (row.precision != Precision::float32) return;                         // bfloat16 units have no subnormal numbers
    if (!make_linear(problem) || problem.inputs[0].count() > 20000) return;  // Intel's cores are slow on these
    drop_addends(problem);
    const bool has_tiny_weights = random() % 2 == 0;
    for (float& value : problem.inputs[0].values<float>()) value *= has_tiny_weights ? 1e-20F : 2e-39F;
    for (float& value : problem.inputs[kWeightsInput].values<float>()) value *= has_tiny_weights ? 2e-19F : 1;
    // Each term is rounded to a multiple of the smallest float.
    expect_plain_accuracy(row, problem, 256.0 * FLT_TRUE_MIN);
  });
}

TEST(Isolation, TheNormOfAFlatRowIsItsBias) {
  int checked = 0;
  for_each_example([&](const Candidate& row, KernelCase problem, std::mt19937& random) {
    const std::string& op = problem.node.op;
    const bool is_centred = op.ends_with("LayerNormalization") || op.ends_with("InstanceNormalization") ||
                            op.ends_with("GroupNormalization");
    if (!is_centred || op.find("Simplified") != std::string::npos || op.find("Skip") != std::string::npos) return;
    problem.node.attributes.set({"epsilon", 1e-12F});
    std::ranges::fill(problem.inputs[0].values<float>(), static_cast<float>(random() % 1000000) / 777);
    const std::vector<Tensor> expected = evaluate(problem.node, problem.inputs);
    const std::vector<double> wanted = expected[0].to_vector<double>();
    expect_all(row, problem, expected, [&](size_t i, double actual) { return actual == wanted[i]; });
    ++checked;
  });
  EXPECT_GE(checked, 8);
}

}  // namespace
}  // namespace jumar
