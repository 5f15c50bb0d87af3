#include <algorithm>

#include "kernels/elementwise/math.h"
#include "kernels/recurrent/gates.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE Floats activate(const Activation& function, Floats x) {
  using Kind = Activation::Kind;
  if (function.kind == Kind::sigmoid) return sigmoid(x);
  if (function.kind == Kind::tanh) return tanh(x);
  if (function.kind == Kind::hard_sigmoid) return hard_sigmoid(x, splat(function.alpha), splat(function.beta));
  if (function.kind == Kind::leaky_relu) return leaky_relu(x, splat(function.alpha));
  return clamp(x, splat(function.alpha), splat(function.beta));
}

// One vector of a step's units.
struct Units {
  const CellOptions& options;
  const CellStep& step;
  int64_t first;
  int64_t count = std::min(kLanes, step.units - first);

  HWY_INLINE Floats read(const float* values, int64_t gate = 0) const {
    return load_first(values + gate * options.gate_pitch + first, count);
  }
  HWY_INLINE void write(Floats value, float* target) const { store_first(value, target + first, count); }
  HWY_INLINE Floats sum(int64_t gate) const { return read(step.from_input, gate) + read(step.from_state, gate); }
  HWY_INLINE Floats clip_and_activate(int function, Floats x) const {
    return activate(options.functions[function], clamp(x, splat(-options.clip), splat(options.clip)));
  }
  HWY_INLINE Floats lstm_gate(int64_t gate, Floats cell) const {
    return clip_and_activate(
        0, step.peepholes != nullptr ? hn::MulAdd(read(step.peepholes, gate), cell, sum(gate)) : sum(gate));
  }
};

void rnn(const CellOptions& options, const CellStep& step) {
  for (int64_t first = 0; first < step.units; first += kLanes) {
    const Units units{options, step, first};
    units.write(units.clip_and_activate(0, units.sum(0)), step.after);
  }
}

void gru_reset(const CellOptions& options, const CellStep& step) {
  for (int64_t first = 0; first < step.units; first += kLanes) {
    const Units units{options, step, first};
    units.write(units.clip_and_activate(0, units.sum(1)) * units.read(step.before), step.after);
  }
}

void gru(const CellOptions& options, const CellStep& step) {
  for (int64_t first = 0; first < step.units; first += kLanes) {
    const Units units{options, step, first};
    Floats past = units.read(step.from_state, 2);
    if (step.candidate_bias != nullptr) {
      past = (past + units.read(step.candidate_bias)) * units.clip_and_activate(0, units.sum(1));
    }
    const Floats candidate = units.clip_and_activate(1, units.read(step.from_input, 2) + past);
    const Floats update = units.clip_and_activate(0, units.sum(0));
    units.write(hn::MulAdd(update, units.read(step.before), (splat(1) - update) * candidate), step.after);
  }
}

// In two loops, because one would be a chain of dependent instructions longer than the processor looks ahead.
void lstm(const CellOptions& options, const CellStep& step) {
  for (int64_t first = 0; first < step.units; first += kLanes) {
    const Units units{options, step, first};
    const Floats cell = units.read(step.cell);
    const Floats input = units.lstm_gate(0, cell);
    const Floats forget = options.input_forget ? splat(1) - input : units.lstm_gate(2, cell);
    units.write(hn::MulAdd(forget, cell, input * units.clip_and_activate(1, units.sum(3))), step.cell);
  }
  for (int64_t first = 0; first < step.units; first += kLanes) {
    const Units units{options, step, first};
    const Floats cell = units.read(step.cell);
    units.write(units.lstm_gate(1, cell) * activate(options.functions[2], cell), step.after);
  }
}

template <int Vectors>
void multiply_row_of(const float* a, int64_t depth, const float* panel, int64_t columns, float* c) {
  constexpr int kWays = (8 + Vectors - 1) / Vectors;  // two FMA units with a latency of four
  Floats sums[kWays * Vectors];
  JUMAR_UNROLL
  for (int i = 0; i < kWays * Vectors; ++i) sums[i] = splat(0);
  int64_t k = 0;
  for (; k + kWays <= depth; k += kWays, panel += kLanes * kWays * Vectors) {
    JUMAR_UNROLL
    for (int i = 0; i < kWays * Vectors; ++i) {
      sums[i] = hn::MulAdd(splat(a[k + i / Vectors]), load(panel + i * kLanes), sums[i]);
    }
  }
  for (; k < depth; ++k, panel += Vectors * kLanes) {
    JUMAR_UNROLL
    for (int v = 0; v < Vectors; ++v) sums[v] = hn::MulAdd(splat(a[k]), load(panel + v * kLanes), sums[v]);
  }
  JUMAR_UNROLL
  for (int i = Vectors; i < kWays * Vectors; ++i) sums[i % Vectors] += sums[i];
  JUMAR_UNROLL
  for (int v = 0; v < Vectors - 1; ++v) store(sums[v], c + v * kLanes);
  store_first(sums[Vectors - 1], c + (Vectors - 1) * kLanes, columns - (Vectors - 1) * kLanes);
}

void multiply_row(const float* a, int64_t depth, const float* panel, int64_t columns, float* c) {
  static constexpr decltype(&multiply_row) kByWidth[] = {multiply_row_of<1>, multiply_row_of<2>, multiply_row_of<3>,
                                                         multiply_row_of<4>};
  kByWidth[(columns - 1) / kLanes](a, depth, panel, columns, c);
}

constexpr RecurrentKernels kRecurrentKernels{rnn, gru_reset, gru, lstm, multiply_row};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(RecurrentKernels, kRecurrentKernels)
