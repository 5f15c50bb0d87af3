// Loops that do nothing but use one resource of a core to the full, to measure it.
#pragma once

#include <cstdint>

namespace jumar::kernels {

struct PeakKernels {
  int64_t flops_per_step;
  // Independent multiply-adds in registers. Both return something that depends on all their work.
  float (*multiply_and_add)(int64_t steps, float factor);
  float (*read)(const float* data, int64_t count);  // `count` is a multiple of 256
};

}  // namespace jumar::kernels
