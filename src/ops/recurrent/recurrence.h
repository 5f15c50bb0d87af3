// An RNN, GRU or LSTM node's sizes and options, checked, as its reference and its fast kernel both read them.
#pragma once

#include <string>
#include <vector>

#include "ops/operator.h"

namespace jumar {

// ONNX's X, W, R, B, sequence_lens, initial_h, initial_c and P.
namespace recurrent_input {
inline constexpr size_t kSequence = 0;
inline constexpr size_t kWeights = 1;
inline constexpr size_t kRecurrentWeights = 2;
inline constexpr size_t kBias = 3;
inline constexpr size_t kLengths = 4;
inline constexpr size_t kHidden = 5;
inline constexpr size_t kCell = 6;
inline constexpr size_t kPeepholes = 7;
}  // namespace recurrent_input

struct GateFunction {
  std::string_view name;  // as the specification spells it
  double (*formula)(double x, double alpha, double beta);
  float alpha;
  float beta;

  double operator()(double x) const { return formula(x, alpha, beta); }
};

struct Recurrence {
  enum class Cell : uint8_t { rnn, gru, lstm };

  Cell cell;
  int64_t gates;  // 1, 3 (z, r, h) or 4 (i, o, f, c)
  int64_t steps;
  int64_t batch;
  int64_t input_size;
  int64_t hidden_size;
  int64_t directions;
  bool last_is_reversed;
  bool batch_first;
  bool linear_before_reset;
  bool input_forget;
  float clip;                                        // infinite if there is none
  std::vector<std::vector<GateFunction>> functions;  // the specification's f, g and h, for each direction

  // The position in the sequence that a direction visits at its `step`.
  int64_t time_at(int64_t direction, int64_t step) const {
    return last_is_reversed && direction == directions - 1 ? steps - 1 - step : step;
  }
  // Row numbers in X, in Y and in the initial and final states.
  int64_t input_row(int64_t time, int64_t item) const {
    return batch_first ? item * steps + time : time * batch + item;
  }
  int64_t output_row(int64_t time, int64_t direction, int64_t item) const {
    return batch_first ? (item * steps + time) * directions + direction
                       : (time * directions + direction) * batch + item;
  }
  int64_t state_row(int64_t direction, int64_t item) const {
    return batch_first ? item * directions + direction : direction * batch + item;
  }

  // Fails unless every entry of sequence_lens is from 0 to `steps`.
  void check_lengths(std::span<const int32_t> lengths) const;
};

Recurrence resolve_recurrence(const Call& call);

}  // namespace jumar
