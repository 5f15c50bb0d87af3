#include <algorithm>
#include <utility>

#include "kernels/conv/winograd.h"
#include "kernels/loops.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

// Sums terms whose factors are constants: once the loops are unrolled, zeros and ones cost nothing.
class Combination {
 public:
  HWY_INLINE Combination() : sum_(splat(0)) {}
  HWY_INLINE void add(double factor, Floats term) {
    if (factor == 0) return;
    if (is_empty_) {
      sum_ = factor == 1 ? term : term * splat(static_cast<float>(factor));
    } else {
      sum_ = factor == 1 ? sum_ + term : hn::MulAdd(term, splat(static_cast<float>(factor)), sum_);
    }
    is_empty_ = false;
  }
  HWY_INLINE Floats sum() const { return sum_; }

 private:
  Floats sum_;
  bool is_empty_ = true;
};

using Matrix = std::array<std::array<double, kMostPoints>, kMostPoints>;

constexpr Matrix input_matrix(WinogradPoints points) {
  Matrix matrix{};
  for (int row = 0; row < points.count; ++row) matrix[row] = points.input_row(row);
  return matrix;
}

constexpr Matrix output_matrix(WinogradPoints points) {
  Matrix matrix{};
  for (int row = 0; row < points.count; ++row) {
    for (int column = 0; column < points.count - 1; ++column) matrix[row][column] = points.power(column, row);
  }
  return matrix;
}

// `Inner` lines are whole vectors wide and lie inside the image.
template <int Points, bool Inner>
HWY_INLINE void transform_input_vector(const WinogradLines& job, const float* source, float* target, int64_t count) {
  static constexpr Matrix kB = input_matrix({Points});
  constexpr int kPaired = 2 * WinogradPoints{Points}.pairs();
  const int64_t source_step = job.source_step;
  const int64_t target_step = job.target_step;
  const auto put = [&](Floats value) HWY_ATTR {
    store_some<Inner>(value, target, count);
    step(target, target_step);
  };
  Floats x[Points];
  JUMAR_UNROLL
  for (int i = 0; i < Points; ++i) {
    x[i] = splat(0);
    if (!Inner && (i < job.begin || i >= job.end)) continue;
    x[i] = in_register(load_some<Inner>(source, count));
    step(source, source_step);
  }
  // The rows of p and -p share the terms of one parity, and have the others with opposite signs.
  JUMAR_UNROLL
  for (int row = 0; row < Points; ++row) {
    if (row < kPaired && row % 2 == 1) continue;
    Combination same;
    Combination opposite;
    JUMAR_UNROLL
    for (int i = Points - 1; i >= 0; --i) {
      if (row < kPaired && (Points - i) % 2 == 1) {
        opposite.add(kB[row][i], x[i]);
      } else {
        same.add(kB[row][i], x[i]);
      }
    }
    put(row < kPaired ? same.sum() + opposite.sum() : same.sum());
    if (row < kPaired) put(same.sum() - opposite.sum());
  }
}

template <int Points>
void transform_input(const WinogradLines& job) {
  const int64_t inner = job.begin == 0 && job.end == Points ? job.channels / kLanes * kLanes : 0;
  const float* source = job.source;
  float* target = job.target;
  for (int64_t line = 0; line < job.lines; ++line, source += job.source_next, target += job.target_next) {
    int64_t c = 0;
    for (; c < inner; c += kLanes) transform_input_vector<Points, true>(job, source + c, target + c, kLanes);
    for (; c < job.channels; c += kLanes) {
      transform_input_vector<Points, false>(job, source + c, target + c, std::min(kLanes, job.channels - c));
    }
  }
}

template <int Points, bool Final, bool Whole>
HWY_INLINE void transform_output_vector(const WinogradLines& job, int64_t line, int64_t channel) {
  static constexpr Matrix kA = output_matrix({Points});
  constexpr int kPaired = 2 * WinogradPoints{Points}.pairs();
  const int64_t count = job.channels - channel;
  const float* source = job.source + line * job.source_next + channel;
  Floats m[Points];
  JUMAR_UNROLL
  for (int i = 0; i < Points; ++i, step(source, job.source_step)) m[i] = in_register(load(source));
  // Even powers take the sum of p and -p, and odd powers their difference.
  JUMAR_UNROLL
  for (int i = 0; i < kPaired; i += 2) {
    const Floats difference = m[i] - m[i + 1];
    m[i] += m[i + 1];
    m[i + 1] = difference;
  }
  const Floats bias = job.bias != nullptr ? load_some<Whole>(job.bias + channel, count) : splat(0);
  const Floats low = splat(job.low);
  const Floats high = splat(job.high);
  const int end = job.end;
  const int last = job.outputs - 1;
  const int64_t target_step = job.target_step;
  float* target = job.target + line * job.target_next + channel;
  const float* addend = job.addend != nullptr ? job.addend + line * job.addend_next + channel : nullptr;
  JUMAR_UNROLL
  for (int row = 0; row < Points; ++row, step(target, target_step)) {
    if (row >= end) break;
    Combination y;
    JUMAR_UNROLL
    for (int i = 0; i < Points - 1; i += 2) y.add(kA[row][i], m[i < kPaired ? i + row % 2 : i]);
    Floats sum = y.sum();
    if (row == last) sum += m[Points - 1];
    if constexpr (Final) {
      sum += bias;
      if (addend != nullptr) {
        sum += load_some<Whole>(addend, count);
        step(addend, job.addend_step);
      }
      sum = clamp(sum, low, high);
    }
    store_some<Whole>(sum, target, count);
  }
}

template <int Points, bool Final>
void transform_output(const WinogradLines& job) {
  for (int64_t line = 0; line < job.lines; ++line) {
    int64_t c = 0;
    for (; c + kLanes <= job.channels; c += kLanes) transform_output_vector<Points, Final, true>(job, line, c);
    if (Final && c < job.channels) transform_output_vector<Points, Final, false>(job, line, c);
  }
}

template <int... LessOne>
constexpr WinogradKernels all_sizes(std::integer_sequence<int, LessOne...> /*unused*/) {
  return {{transform_input<LessOne + 1>...},
          {transform_output<LessOne + 1, false>...},
          {transform_output<LessOne + 1, true>...}};
}

constexpr WinogradKernels kWinograd = all_sizes(std::make_integer_sequence<int, kMostPoints>());

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(WinogradKernels, kWinograd)
