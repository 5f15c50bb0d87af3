// A small product of two matrices that a run has computed, in bfloat16 on the matrix units and on one thread.
#pragma once

#include <optional>

#include "device/candidate.h"
#include "kernels/attention/attention.h"
#include "kernels/gemm/gemm.h"
#include "kernels/matrix/matrix.h"

namespace jumar::cpu {

// Whether products in bfloat16 are faster than in float32.
bool has_bfloat16_units(Isa isa);

class RoundedProduct {
 public:
  static constexpr int64_t kMostRows = kernels::kMatrixPanel;
  static constexpr int64_t kLongestSide = 256;  // of the depth and the columns

  explicit RoundedProduct(Isa isa);

  // The room that a packed right operand takes, and that multiply() needs for the left one.
  static int64_t packed_floats(int64_t depth, int64_t columns);
  static int64_t scratch_floats() { return packed_floats(kLongestSide, kMostRows); }

  struct Right {
    kernels::Strided<const float> source;  // [depth, columns], for the sums that bfloat16 would overflow
    float* packed;
  };
  void pack(const Right& b, int64_t depth, int64_t columns) const;
  // c = a * b, or c += a * b.
  void multiply(const kernels::Block& a, const Right& b, const kernels::Block& c, bool accumulates,
                float* scratch) const;

 private:
  const kernels::GemmKernels* gemm_;
  const kernels::MatrixKernels* matrix_;
  bool has_tiles_;
};

}  // namespace jumar::cpu
