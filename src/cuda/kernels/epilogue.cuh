// What follows a product or a convolution: see ops/fused/epilogue.h.
#pragma once

#include "common.cuh"

// For LANES neighbouring columns. It is loaded apart, so that it can arrive while the sums are made.
struct Epilogue {
  Epilogue() = default;
  Epilogue(const Arguments& arguments, int row, int column) {
#ifdef BIAS
    bias = lanes_at<LANES>(BIAS[column]);
#endif
#ifdef RESIDUAL
    residual = lanes_at<LANES>(RESIDUAL[row * RESIDUAL_PITCH + column]);
#endif
#ifdef SLOPES
    slopes = lanes_at<LANES>(SLOPES[column]);
#endif
  }

  void store(const Arguments& arguments, int row, int column, Lanes<float, LANES> sums) const {
    UNROLLED for (int lane = 0; lane < LANES; ++lane) {
      float x = sums.at[lane];
#ifdef BIAS
      x += bias.at[lane];
#endif
#ifdef RESIDUAL
      x += residual.at[lane];
#endif
      sums.at[lane] = ACTIVATION;
    }
    lanes_at<LANES>(OUTPUT[row * OUTPUT_PITCH + column]) = sums;
  }

  Lanes<float, LANES> bias;
  Lanes<float, LANES> residual;
  Lanes<float, LANES> slopes;
};
