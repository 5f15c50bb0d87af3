// How a product on the matrix units is shared out. A task converts its own blocks of the input, and multiplies them
// with a group of panels. So no thread waits for another, and the cut weighs reading inputs twice against reading
// weights twice.
#pragma once

#include "cpu/matrix/line_image.h"

namespace jumar::cpu {

struct MatrixCut {
  int64_t groups;      // of panels
  int64_t bands;       // of positions
  int64_t blocks;      // in each band
  int64_t block_rows;  // the most
  bool weights_stay;   // a group's, in L2 from one block to the next
  double cycles;       // about, for the slowest thread
};

struct MatrixWork {
  const LineImage& image;
  int64_t columns;
  kernels::Split split;
  bool has_tiles;
};

MatrixCut cut_matrix(const MatrixWork& work, int threads);

}  // namespace jumar::cpu
