// Transforms a convolution's filters for Winograd tiles.
#pragma once

#include <vector>

#include "cpu/conv/winograd_tiling.h"
#include "cpu/product/blocked_product.h"

namespace jumar::cpu {

class WinogradFilters {
 public:
  WinogradFilters(const WinogradTiling& tiling, int64_t channels, const kernels::GemmKernels& gemm);

  // From ONNX's [output][input][tap] to the panel's [point][phase][input][width].
  void transform(const float* source, const BlockedProduct::Panel& panel, float* target) const;

 private:
  const kernels::GemmKernels* gemm_;
  int64_t channels_;
  int64_t taps_;
  std::vector<float> matrix_;  // [point][phase][tap]: the Kronecker product of the two axes' G
};

}  // namespace jumar::cpu
