// BlockedProduct's faster sibling for constant, dense weights, on the kernels of kernels/gemm/paired.h. It copies its
// input into scratch memory, so it pays only with enough columns.
#pragma once

#include <string>
#include <vector>

#include "backends/cpu/product/blocked_product.h"
#include "kernels/gemm/paired.h"

namespace jumar::cpu {

struct PairedShape {
  int64_t rows;
  int64_t columns;
  int64_t depth;
};

// Whether PairedProduct is faster here than BlockedProduct, and as accurate.
bool pairs_well(const PairedShape& shape, const Tensor& weights, Isa isa);

class PairedProduct {
 public:
  static constexpr int64_t kFewestRows = 30;

  PairedProduct(const PairedShape& shape, Isa isa, int threads);

  int64_t packed_count() const { return packed_count_; }
  int64_t scratch_count() const;
  std::string layout() const;
  std::string note() const;

  // It allocates, so it is for constants only.
  void pack(const kernels::StridedMatrix& source, float* packed, ThreadPool& pool) const;
  void run(const ProductOperands& operands, float* scratch, ThreadPool& pool) const;

 private:
  struct Panel {
    int64_t column;
    int64_t columns;
    int64_t width;
    int64_t lines_offset;
    int64_t weights_offset;
  };

  // Some rows of the input, and where their prepared form goes.
  struct Rows {
    int64_t first;
    int64_t count;
    float* data;
    kernels::PairedLine* lines;
  };

  std::vector<float> row_lengths(const kernels::StridedMatrix& source, const float* packed, ThreadPool& pool) const;
  Rows block(int64_t index, float* scratch) const;
  void prepare(const ProductOperands& operands, const Rows& rows, int64_t begin, int64_t end) const;
  void multiply(const ProductOperands& operands, const Rows& rows, const Panel& panel) const;

  const kernels::GemmKernels* gemm_;
  const kernels::PairedKernels* kernels_;
  PairedShape shape_;
  int threads_;
  int64_t steps_;
  int64_t pitch_;  // of the prepared rows
  std::vector<Panel> panels_;
  int64_t packed_count_ = 0;
  int64_t slice_steps_ = 0;
  int64_t blocks_ = 0;
  int64_t block_floats_ = 0;
  bool shares_blocks_ = false;  // all threads work on each block of rows, and not each on its own
};

}  // namespace jumar::cpu
