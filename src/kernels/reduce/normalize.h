// Softmax and the normalisations: a statistic of each line, and then a pass that applies it while the line is still in
// the cache. Lines are never empty, and the output may be the input.
#pragma once

#include "kernels/reduce/lines.h"

namespace jumar::kernels {

// Where the results of a LineSet go, in the same arrangement.
struct LineTarget {
  float* data;
  int64_t pitch;
};

// (x - mean) / sqrt(variance + epsilon) * scale + bias
struct Standardization {
  float epsilon;
  bool centered;  // without, the mean counts as zero
  const float* scale;
  const float* bias;  // may be null
  // How many consecutive elements share a scale and a bias: 1 in a layer, and a channel's in a group of channels.
  int64_t run;
};

// x / (bias + factor * sum of squares from `before` elements before x to `after` after it) ^ beta
struct LocalResponse {
  int64_t before;
  int64_t after;
  float bias;    // positive
  float factor;  // not negative
  float beta;
};

// (x - mean) * factor + bias, each with an entry for every column.
struct ColumnMap {
  const float* means;
  const float* factors;
  const float* biases;
};

struct NormalizeKernels {
  void (*softmax_rows)(const LineSet& lines, bool logarithmic, LineTarget target);
  void (*softmax_columns)(const LineSet& lines, bool logarithmic, LineTarget target);
  void (*standardize_rows)(const Standardization& parameters, const LineSet& lines, LineTarget target);
  // `scratch` holds before + length + after floats.
  void (*local_response_rows)(const LocalResponse& parameters, const LineSet& lines, LineTarget target, float* scratch);
  // Each column's mean, and the sum of its squared deviations from that.
  void (*column_moments)(const LineSet& lines, float* means, float* deviations);
  void (*map_columns)(const ColumnMap& map, const LineSet& lines, LineTarget target);
};

}  // namespace jumar::kernels
