// Gaussian and box blur, one row at a time: down the columns into a row of sums, and then along that.
#include "kernels/image/blur.h"

#include "backends/candidate.h"
#include "backends/cpu/image/bands.h"
#include "base/memory.h"
#include "kernels/dispatch.h"

namespace jumar::cpu {
namespace {

class BlurRows {
 public:
  BlurRows(const Problem& problem, Blur blur, kernels::BlurSteps steps)
      : pictures_(pictures_in(problem.input(0))),
        blur_(std::move(blur)),
        steps_(steps),
        margin_(round_up(std::ssize(blur_.horizontal) / 2 * pictures_.channels, kAlignment)),
        sums_length_(round_up(pictures_.row_bytes(), kAlignment) + 2 * margin_) {}

  size_t worker_bytes() const { return 2 * sums_length_ * sizeof(uint16_t); }

  void operator()(const Operands& operands) const {
    for_each_band(pictures_, operands.pool, [&](int64_t index, int64_t begin, int64_t end, int worker) {
      uint16_t* high = reinterpret_cast<uint16_t*>(operands.scratch + worker * worker_bytes()) + margin_;
      for (int64_t y = begin; y < end; ++y) {
        write_row(operands.input<uint8_t>(0) + index * pictures_.picture_bytes(), y, {high, high + sums_length_},
                  operands.output<uint8_t>(0) + pictures_.offset(index, y, 0));
      }
    });
  }

 private:
  static kernels::BlurWeights filter_of(const std::vector<uint16_t>& weights) {
    return {weights.data(), std::ssize(weights) / 2};
  }

  void write_row(const uint8_t* picture, int64_t y, kernels::SplitSums sums, uint8_t* output) const {
    const kernels::BlurWeights down = filter_of(blur_.vertical);
    const kernels::BlurWeights across = filter_of(blur_.horizontal);
    const uint8_t* rows[kLongestBlur];
    for (int64_t i = 0; i <= 2 * down.radius; ++i) {
      rows[i] = picture + border_index(y + i - down.radius, pictures_.height, blur_.border) * pictures_.row_bytes();
    }
    steps_.down(down, rows, pictures_.row_bytes(), sums);

    const int64_t channels = pictures_.channels;
    for (int64_t distance = 1; distance <= across.radius; ++distance) {
      for (const int64_t x : {-distance, pictures_.width - 1 + distance}) {
        const int64_t from = border_index(x, pictures_.width, blur_.border);
        for (uint16_t* part : {sums.high, sums.low}) std::copy_n(part + from * channels, channels, part + x * channels);
      }
    }
    steps_.across(across, sums, channels, blur_.divisor, pictures_.row_bytes(), output);
  }

  Pictures pictures_;
  Blur blur_;
  kernels::BlurSteps steps_;
  int64_t margin_;  // for the border, on each side of the sums
  int64_t sums_length_;
};

Binding bind_rows(const Problem& problem, Blur blur, kernels::BlurSteps steps) {
  const BlurRows rows(problem, std::move(blur), steps);
  return {.run = rows, .scratch_bytes = problem.threads * rows.worker_bytes()};
}

Binding bind_any(const Problem& problem) {
  return bind_rows(problem, blur_of(problem), kernels::kernels_for<kernels::BlurKernels>(problem.isa).any);
}

Binding bind_small(const Problem& problem) {
  Blur blur = blur_of(problem);
  const size_t radius = blur.vertical.size() / 2;
  if (blur.horizontal.size() != blur.vertical.size() || radius < 1 || radius > kernels::kLargestUnrolledRadius) {
    return decline("the filter is not 3x3, 5x5 or 7x7");
  }
  return bind_rows(problem, std::move(blur),
                   kernels::kernels_for<kernels::BlurKernels>(problem.isa).unrolled[radius - 1]);
}

constexpr std::string_view kOperators = "ai.jumar.GaussianBlur ai.jumar.BoxBlur";

constexpr std::string_view kTests[] = {
    "ai.jumar.GaussianBlur u8[2,9,23,3]~0,255 kernel_shape=[11,9] sigma=2.5",
    "ai.jumar.GaussianBlur u8[1,3,2,1]~0,255 kernel_shape=[9,13]",
    "ai.jumar.GaussianBlur u8[1,4,33,1]~254,255 kernel_shape=[1,1]",
    "ai.jumar.BoxBlur u8[1,12,19,2]~0,255 kernel_shape=[3,15] border=replicate",
    "ai.jumar.BoxBlur u8[1,1,9,4]~250,255 kernel_shape=[255,255]",
};
constexpr std::string_view kBenchmarks[] = {"ai.jumar.GaussianBlur u8[1,1080,1920,3]~0,255 kernel_shape=[5,5]",
                                            "ai.jumar.GaussianBlur u8[1,1080,1920,3]~0,255 kernel_shape=[15,15]"};

constexpr std::string_view kSmallTests[] = {
    "ai.jumar.GaussianBlur u8[2,9,23,3]~0,255 kernel_shape=[3,3]",
    "ai.jumar.GaussianBlur u8[1,21,1025,4]~0,255 kernel_shape=[5,5] sigma=1.1 border=replicate",
    "ai.jumar.GaussianBlur u8[1,2,5,1]~250,255 kernel_shape=[7,7]",
    "ai.jumar.BoxBlur u8[1,6,41,1]~0,255 kernel_shape=[3,3]",
    "ai.jumar.BoxBlur u8[1,6,3,2]~0,255 kernel_shape=[7,7]",
};
constexpr std::string_view kSmallBenchmarks[] = {"ai.jumar.GaussianBlur u8[1,1080,1920,3]~0,255 kernel_shape=[5,5]",
                                                 "ai.jumar.BoxBlur u8[1,1080,1920,3]~0,255 kernel_shape=[3,3]"};

const CandidateRegistration kAny(
    {.name = "blur", .operators = kOperators, .bind = bind_any, .tests = kTests, .benchmarks = kBenchmarks});

const CandidateRegistration kSmall({.name = "blur_small",
                                    .operators = kOperators,
                                    .tier = Tier::tuned,
                                    .bind = bind_small,
                                    .tests = kSmallTests,
                                    .benchmarks = kSmallBenchmarks});

}  // namespace
}  // namespace jumar::cpu
