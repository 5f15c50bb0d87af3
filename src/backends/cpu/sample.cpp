// GridSample and RoiAlign on fp32 images. Each works out a table of taps for a block of output points, which then
// serves every channel.
#include <array>

#include "backends/cpu/streaming.h"
#include "kernels/dispatch.h"
#include "kernels/image/interpolate.h"
#include "ops/image/sampling.h"

namespace jumar::cpu {
namespace {

// Half of a 32 KiB cache, which leaves the other half for the image.
class TapTable {
 public:
  static constexpr int64_t kEntries = 2048;

  TapTable(int64_t taps, int64_t points) : taps_(taps), points_(points) {
    std::fill_n(&sources_[taps * points], kernels::kSamplePadding, 0);
    std::fill_n(&weights_[taps * points], kernels::kSamplePadding, 0.0F);
  }

  // Sets the kSide * kSide taps of a point, from `first_tap` on.
  template <int kSide>
  void set(int64_t point, int64_t first_tap, const AxisTaps& y, const AxisTaps& x, int64_t width, double scale = 1) {
    int64_t at = first_tap * points_ + point;
    for (int i = 0; i < kSide; ++i) {
      for (int j = 0; j < kSide; ++j, at += points_) {
        const bool outside = y.positions[i] == AxisTaps::kOutside || x.positions[j] == AxisTaps::kOutside;
        sources_[at] = outside ? -1 : static_cast<int32_t>(y.positions[i] * width + x.positions[j]);
        weights_[at] = static_cast<float>(y.weights[i] * x.weights[j] * scale);
      }
    }
  }

  kernels::Taps taps() const { return {sources_.data(), weights_.data(), taps_, points_}; }

 private:
  int64_t taps_;
  int64_t points_;
  std::array<int32_t, kEntries + kernels::kSamplePadding> sources_;
  std::array<float, kEntries + kernels::kSamplePadding> weights_;
};

std::optional<Binding> refusal(const Problem& problem) {
  for (const size_t input : {0, 1}) {
    if (problem.input(input).element() != DataType::float32) return decline_type(problem.input(input));
  }
  const Tensor& x = problem.input(0);
  if (x.rank() != 4) return decline("it is not two-dimensional");
  if (x.dim(2) * x.dim(3) > INT32_MAX) return decline("the image is too large");
  return std::nullopt;
}

template <int kSide>
Binding bind_grid_taps(const Problem& problem, const GridRule& rule) {
  constexpr int64_t kTaps = int64_t{kSide} * kSide;
  constexpr int64_t kBlock = std::min<int64_t>(TapTable::kEntries / kTaps, 512);
  const int64_t batch = problem.input(0).dim(0);
  const int64_t channels = problem.input(0).dim(1);
  const int64_t height = problem.input(0).dim(2);
  const int64_t width = problem.input(0).dim(3);
  const int64_t points = problem.output(0).dim(2) * problem.output(0).dim(3);
  const int64_t blocks = divide_up(points, kBlock);
  const auto sample = kernels::kernels_for<kernels::InterpolateKernels>(problem.isa).sample;

  return {.run = [=](const Operands& operands) {
    operands.pool.parallel_for(batch * blocks, [&](int64_t index, int) {
      const int64_t image = index / blocks;
      const int64_t first = index % blocks * kBlock;
      const int64_t count = std::min(kBlock, points - first);
      const float* grid = operands.input(1) + (image * points + first) * 2;
      TapTable table(kTaps, count);
      for (int64_t i = 0; i < count; ++i) {
        table.set<kSide>(i, 0, rule.at(grid[2 * i + 1], height), rule.at(grid[2 * i], width), width);
      }
      sample(table.taps(), {channels, height * width, points}, false,
             operands.input(0) + image * channels * height * width,
             operands.output(0) + image * channels * points + first);
    });
  }};
}

Binding bind_grid_sample(const Problem& problem) {
  if (const std::optional<Binding> refused = refusal(problem)) return *refused;
  const GridRule rule(problem.attributes());
  return (rule.taps == 1 ? bind_grid_taps<1> : rule.taps == 2 ? bind_grid_taps<2> : bind_grid_taps<4>)(problem, rule);
}

struct RoiAverage {
  static constexpr int64_t kBins = 64;
  static constexpr int64_t kSamples = TapTable::kEntries / kBins / 4;

  kernels::Planes planes;
  int64_t width;  // of the output
  decltype(kernels::InterpolateKernels::sample) sample;

  void run(const Roi& roi, const float* image, float* output) const {
    const int64_t samples = roi.rows.samples * roi.columns.samples;
    if (samples == 0) std::fill_n(output, planes.count * planes.to_pitch, 0.0F);
    for (int64_t first_bin = 0; first_bin < planes.to_pitch; first_bin += kBins) {
      const int64_t bins = std::min(kBins, planes.to_pitch - first_bin);
      for (int64_t first = 0; first < samples; first += kSamples) {
        const int64_t count = std::min(kSamples, samples - first);
        TapTable table(4 * count, bins);
        for (int64_t i = 0; i < count; ++i) {
          for (int64_t bin = 0; bin < bins; ++bin) {
            table.set<2>(bin, 4 * i, roi.rows.at((first_bin + bin) / width, (first + i) / roi.columns.samples),
                         roi.columns.at((first_bin + bin) % width, (first + i) % roi.columns.samples), roi.columns.size,
                         1 / static_cast<double>(samples));
          }
        }
        sample(table.taps(), planes, first > 0, image, output + first_bin);
      }
    }
  }
};

Binding bind_roi_align(const Problem& problem) {
  if (const std::optional<Binding> refused = refusal(problem)) return *refused;
  if (problem.attributes().text("mode", "avg") != "avg") return decline("it takes the maximum");
  const RoiRule rule(problem);
  const Shape& shape = problem.output(0).shape();
  const int64_t count = shape[0];
  const bool wide = problem.input(2).element() == DataType::int64;
  const RoiAverage average{{shape[1], problem.input(0).dim(2) * problem.input(0).dim(3), shape[2] * shape[3]},
                           shape[3],
                           kernels::kernels_for<kernels::InterpolateKernels>(problem.isa).sample};

  const auto run = [=](const Operands& operands) {
    auto* regions = reinterpret_cast<Roi*>(operands.scratch);
    for (int64_t i = 0; i < count; ++i) {
      regions[i] =
          rule.resolve(wide ? operands.input<int64_t>(2)[i] : operands.input<int32_t>(2)[i], operands.input(1) + 4 * i);
    }
    const kernels::Planes& planes = average.planes;
    operands.pool.parallel_for(count, [&](int64_t i, int) {
      average.run(regions[i], operands.input(0) + regions[i].image * planes.count * planes.from_pitch,
                  operands.output(0) + i * planes.count * planes.to_pitch);
    });
  };
  return {.run = run, .scratch_bytes = count * sizeof(Roi)};
}

constexpr std::string_view kGridTests[] = {
    "GridSample f32[2,3,7,5] f32[2,23,25,2]~-1.5,1.5",
    "GridSample f32[1,2,4,9] f32[1,3,7,2]~-4,4 mode=nearest padding_mode=reflection",
    "GridSample f32[1,5,6,6] f32[1,13,11,2]~-2,2 mode=cubic padding_mode=border align_corners=1",
    "GridSample f32[1,1,1,1] f32[1,1,1,2]",
};

constexpr std::string_view kGridBenchmarks[] = {
    "GridSample f32[8,32,80,80] f32[8,300,4,2]",
    "GridSample f32[1,3,256,256] f32[1,256,256,2] align_corners=1",
};

constexpr std::string_view kRoiTests[] = {
    "RoiAlign f32[2,3,20,17] f32[9,4]~-3,22 i64[9]~0,1 output_height=2 output_width=3",
    "RoiAlign f32[1,5,9,9] f32[3,4]~0,40 i64[3]~0,0 output_height=9 output_width=9 sampling_ratio=3 spatial_scale=0.25 "
    "opset=10",
};

constexpr std::string_view kRoiBenchmarks[] = {
    "RoiAlign f32[1,256,50,68] f32[300,4]~0,50 i64[300]~0,0 output_height=7 output_width=7 sampling_ratio=2",
};

const CandidateRegistration kGridSample({.name = "grid_sample",
                                         .operators = "GridSample",
                                         .bind = bind_grid_sample,
                                         .tests = kGridTests,
                                         .benchmarks = kGridBenchmarks,
                                         .tolerance = 1e-6});

const CandidateRegistration kRoiAlign({.name = "roi_align",
                                       .operators = "RoiAlign",
                                       .bind = bind_roi_align,
                                       .tests = kRoiTests,
                                       .benchmarks = kRoiBenchmarks,
                                       .tolerance = 1e-6});

}  // namespace
}  // namespace jumar::cpu
