#include <utility>

#include "kernels/conv/channels.h"
#include "kernels/conv/winograd.h"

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

template <int Points, bool Whole>
HWY_INLINE void transform_input_vector(const WinogradLines& job, const float* source, float* target, int64_t count) {
  static constexpr Matrix kB = input_matrix({Points});
  constexpr int kPaired = 2 * WinogradPoints{Points}.pairs();
  Floats x[Points];
  JUMAR_UNROLL
  for (int i = 0; i < Points; ++i) {
    x[i] =
        job.begin <= i && i < job.end ? load_some<Whole>(source + (i - job.begin) * job.source_step, count) : splat(0);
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
    if (row < kPaired) {
      store_some<Whole>(same.sum() + opposite.sum(), target + row * job.target_step, count);
      store_some<Whole>(same.sum() - opposite.sum(), target + (row + 1) * job.target_step, count);
    } else {
      store_some<Whole>(same.sum(), target + row * job.target_step, count);
    }
  }
}

template <int Points>
void transform_input(const WinogradLines& shared) {
  const WinogradLines job = shared;  // a copy, which the stores cannot alias
  for (int64_t line = 0; line < job.lines; ++line) {
    const float* source = job.source + line * job.source_next;
    float* target = job.target + line * job.target_next;
    int64_t c = 0;
    for (; c + kLanes <= job.channels; c += kLanes)
      transform_input_vector<Points, true>(job, source + c, target + c, kLanes);
    if (c < job.channels) transform_input_vector<Points, false>(job, source + c, target + c, job.channels - c);
  }
}

template <int Points, bool Whole>
HWY_INLINE void transform_output_vector(const WinogradLines& job, int64_t line, int64_t channel) {
  static constexpr Matrix kA = output_matrix({Points});
  constexpr int kPaired = 2 * WinogradPoints{Points}.pairs();
  const int64_t count = job.channels - channel;
  const float* source = job.source + line * job.source_next + channel;
  Floats m[Points];
  JUMAR_UNROLL
  for (int i = 0; i < Points; ++i) m[i] = load_some<Whole>(source + i * job.source_step, count);
  // Even powers take the sum of p and -p, and odd powers their difference.
  JUMAR_UNROLL
  for (int i = 0; i < kPaired; i += 2) {
    const Floats difference = m[i] - m[i + 1];
    m[i] += m[i + 1];
    m[i + 1] = difference;
  }
  const Floats bias = job.bias != nullptr ? load_some<Whole>(job.bias + channel, count) : splat(0);
  JUMAR_UNROLL
  for (int row = 0; row < Points; ++row) {
    if (row >= job.end) break;
    Combination y;
    y.add(1, row == job.outputs - 1 ? bias + m[Points - 1] : bias);
    JUMAR_UNROLL
    for (int i = 0; i < Points - 1; i += 2) y.add(kA[row][i], m[i < kPaired ? i + row % 2 : i]);
    if (job.addend != nullptr) {
      y.add(1, load_some<Whole>(job.addend + line * job.addend_next + row * job.addend_step + channel, count));
    }
    store_some<Whole>(clamp(y.sum(), splat(job.low), splat(job.high)),
                      job.target + line * job.target_next + row * job.target_step + channel, count);
  }
}

template <int Points>
void transform_output(const WinogradLines& shared) {
  const WinogradLines job = shared;
  for (int64_t line = 0; line < job.lines; ++line) {
    int64_t c = 0;
    for (; c + kLanes <= job.channels; c += kLanes) transform_output_vector<Points, true>(job, line, c);
    if (c < job.channels) transform_output_vector<Points, false>(job, line, c);
  }
}

template <int... LessOne>
constexpr WinogradKernels all_sizes(std::integer_sequence<int, LessOne...> /*unused*/) {
  return {{transform_input<LessOne + 1>...}, {transform_output<LessOne + 1>...}};
}

constexpr WinogradKernels kWinograd = all_sizes(std::make_integer_sequence<int, kMostPoints>());

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(WinogradKernels, kWinograd)
