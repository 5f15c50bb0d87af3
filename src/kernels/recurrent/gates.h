// One time step of a recurrent cell, for a run of hidden units of one sequence.
#pragma once

#include <cstdint>

#include "kernels/elementwise/activation.h"

namespace jumar::kernels {

// What stays the same along a sequence.
struct CellOptions {
  // ONNX's f, g and h. Each is a clamp, leaky_relu, hard_sigmoid, sigmoid or tanh.
  Activation functions[3];
  float clip;
  bool input_forget;
  int64_t gate_pitch;  // from a unit's entry for one gate to that for the next
};

// Each pointer is at the first of the units.
struct CellStep {
  int64_t units;
  const float* from_input;  // x W + bias, for each gate in ONNX's order
  const float* from_state;  // h R, likewise
  const float* before;      // the last step's h
  float* after;
  float* cell;
  const float* peepholes;       // may be null
  const float* candidate_bias;  // a GRU's Rbh if the reset gate applies after the product, and otherwise null
};

using CellKernel = void (*)(const CellOptions&, const CellStep&);

struct RecurrentKernels {
  CellKernel rnn;
  CellKernel gru_reset;  // writes r * h to `after`, for a GRU that multiplies only then
  CellKernel gru;
  CellKernel lstm;
  // c = a * panel, for one row and a panel of GemmKernels. Unlike a tile of one row, it keeps enough sums in flight to
  // wait for the cache alone.
  void (*multiply_row)(const float* a, int64_t depth, const float* panel, int64_t columns, float* c);
};

}  // namespace jumar::kernels
