// The checked geometry of MatMul and Gemm: products of a [rows, depth] matrix and a [depth, columns] matrix.
#pragma once

#include "graph/attributes.h"

namespace jumar {

struct MatMulGeometry {
  int64_t rows;
  int64_t depth;
  int64_t columns;
  Shape batch;  // the broadcast axes before the matrices
  // One for each batch axis, in elements; 0 where the operand is repeated.
  Shape a_strides;
  Shape b_strides;
  Shape output;  // the batch, the rows and the columns, without the axis that a 1-D operand lacks
};

// NumPy's rules: a 1-D `a` is one row, and a 1-D `b` is one column.
MatMulGeometry resolve_matmul(const Shape& a, const Shape& b);

struct GemmGeometry {
  int64_t rows;
  int64_t depth;
  int64_t columns;
  bool transpose_a;  // `a` is stored as [depth, rows]
  bool transpose_b;  // `b` is stored as [columns, depth]
};

GemmGeometry resolve_gemm(const Attributes& attributes, const Shape& a, const Shape& b);

}  // namespace jumar
