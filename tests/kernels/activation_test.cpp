#include "kernels/elementwise/activation.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/dispatch.h"
#include "support/guarded_memory.h"

namespace jumar::kernels {
namespace {

using Kind = Activation::Kind;

double expected_value(const Activation& activation, double x, int64_t column) {
  const double gate = std::clamp(activation.alpha * x + activation.beta, 0.0, 1.0);
  switch (activation.kind) {
    case Kind::clamp:
      return std::clamp<double>(x, activation.alpha, activation.beta);
    case Kind::leaky_relu:
      return x < 0 ? x * activation.alpha : x;
    case Kind::prelu:
      return x < 0 ? x * activation.slopes[column] : x;
    case Kind::hard_sigmoid:
      return gate;
    case Kind::hard_swish:
      return x * gate;
    case Kind::sigmoid:
      return 1 / (1 + std::exp(-x));
    case Kind::silu:
      return x / (1 + std::exp(-x));
    case Kind::tanh:
      return std::tanh(x);
    case Kind::gelu:
      return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case Kind::gelu_tanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
  }
  return NAN;
}

void check_block(Isa isa, Kind kind, int64_t columns, int64_t pitch) {
  constexpr int64_t kRows = 3;
  constexpr int64_t kFirstColumn = 5;
  const int64_t count = (kRows - 1) * pitch + columns;
  const GuardedMemory memory(count * sizeof(float), Flush::end);
  const GuardedMemory slope_memory((kFirstColumn + columns) * sizeof(float), Flush::end);
  auto* data = reinterpret_cast<float*>(memory.data());
  auto* slopes = reinterpret_cast<float*>(slope_memory.data());
  const auto argument = [](int64_t i) { return i == 2 ? NAN : 4 * std::sin(static_cast<float>(i + 4)); };
  for (int64_t i = 0; i < count; ++i) data[i] = argument(i);
  for (int64_t i = 0; i < kFirstColumn + columns; ++i) slopes[i] = std::cos(static_cast<float>(i));

  const Activation activation{.kind = kind, .alpha = 0.2F, .beta = 0.6F, .slopes = slopes};
  kernels_for<ActivationKernels>(isa).apply(activation, {data, kRows, columns, pitch}, kFirstColumn);
  for (int64_t i = 0; i < count; ++i) {
    const int64_t column = i % pitch;
    const double wanted =
        column < columns ? expected_value(activation, argument(i), kFirstColumn + column) : argument(i);
    ASSERT_TRUE(std::isnan(wanted) ? std::isnan(data[i]) : std::fabs(data[i] - wanted) < 1e-6)
        << to_string(isa) << ", kind " << static_cast<int>(kind) << ": element " << i << " is " << data[i];
  }
}

TEST(Activation, ChangesItsBlockAndNothingElse) {
  for (const Isa isa : supported_isas()) {
    for (int kind = 0; kind <= static_cast<int>(Kind::gelu_tanh); ++kind) {
      for (const int64_t columns : {1, 16, 37}) {
        check_block(isa, static_cast<Kind>(kind), columns, columns);
        check_block(isa, static_cast<Kind>(kind), columns, columns + 3);
      }
    }
  }
}

}  // namespace
}  // namespace jumar::kernels
