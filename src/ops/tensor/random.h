// The random numbers of the operators that draw some. They are those of NumPy's RandomState, so that a seed gives the
// result of ONNX's own implementation.
#pragma once

#include <optional>
#include <random>

namespace jumar {

// Kernels keep no state, so a node with a seed draws the same numbers in every run, and one without draws new ones.
class RandomNumbers {
 public:
  explicit RandomNumbers(std::optional<uint32_t> seed) : generator_(seed ? *seed : std::random_device()()) {}

  double uniform();  // from [0, 1)
  double normal();

 private:
  std::mt19937 generator_;
  std::optional<double> spare_normal_;
};

}  // namespace jumar
