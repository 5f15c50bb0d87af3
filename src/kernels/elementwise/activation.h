// The activations that a convolution or matrix product applies to its output while that is still in the cache.
#pragma once

#include <cstdint>
#include <limits>

namespace jumar::kernels {

struct Activation {
  enum class Kind : uint8_t {
    clamp,  // to [alpha, beta]. No activation, Relu and Clip are all this one, which kernels apply in registers.
    leaky_relu,
    prelu,  // with one slope per column
    hard_sigmoid,
    hard_swish,  // x * hard_sigmoid(x)
    sigmoid,
    silu,
    tanh,
    gelu,
    gelu_tanh,
  };

  Kind kind = Kind::clamp;
  float alpha = -std::numeric_limits<float>::infinity();
  float beta = std::numeric_limits<float>::infinity();
  const float* slopes = nullptr;
};

// A block of a matrix whose rows are `pitch` elements apart.
struct Block {
  float* data;
  int64_t rows;
  int64_t columns;
  int64_t pitch;
};

struct ActivationKernels {
  // In place. `first_column` is the block's position among the slopes.
  void (*apply)(const Activation& activation, const Block& block, int64_t first_column);
};

}  // namespace jumar::kernels
