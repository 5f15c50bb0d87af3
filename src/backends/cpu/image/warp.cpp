// Letterbox and WarpAffine. Both add a row's position to a table of the columns' positions, and sample there.
#include <cstring>

#include "backends/candidate.h"
#include "backends/cpu/image/bands.h"
#include "kernels/dispatch.h"
#include "kernels/image/sample.h"
#include "ops/image/bilinear.h"

namespace jumar::cpu {
namespace {

struct Sampling {
  explicit Sampling(const Problem& problem)
      : input(pictures_in(problem.input(0))),
        output(pictures_in(problem.output(0))),
        outside(outside_value(problem)),
        sample(kernels::kernels_for<kernels::SampleKernels>(problem.isa).sample) {}

  kernels::SampledPicture picture(const Operands& operands, int64_t index) const {
    return {operands.input<uint8_t>(0) + index * input.picture_bytes(), static_cast<int32_t>(input.width),
            static_cast<int32_t>(input.height), static_cast<int32_t>(input.channels), outside};
  }

  Pictures input;
  Pictures output;
  uint8_t outside;
  decltype(kernels::SampleKernels::sample) sample;
};

struct Letterbox : Sampling {
  explicit Letterbox(const Problem& problem)
      : Sampling(problem), place(letterbox_placement(input, output)), columns(place.width) {
    for (int64_t x = 0; x < place.width; ++x) columns[x] = resized_position(x, input.width, place.width);
  }

  void operator()(const Operands& operands) const {
    for_each_band(output, operands.pool, [&](int64_t index, int64_t begin, int64_t end, int) {
      auto* pixels = operands.output<uint8_t>(0);
      std::memset(pixels + output.offset(index, begin, 0), outside, (end - begin) * output.row_bytes());
      for (int64_t y = std::max(begin, place.top); y < std::min(end, place.top + place.height); ++y) {
        const int32_t position = resized_position(y - place.top, input.height, place.height);
        sample(picture(operands, index), {0, position, columns.data(), nullptr, place.width},
               pixels + output.offset(index, y, place.left));
      }
    });
  }

  Placement place;
  std::vector<int32_t> columns;
};

struct WarpAffine : Sampling {
  explicit WarpAffine(const Problem& problem)
      : Sampling(problem),
        matrix_pitch(problem.input(1).rank() == 3 ? 6 : 0),
        is_inverse(problem.attributes().flag("inverse")) {}

  void operator()(const Operands& operands) const {
    auto* x_steps = reinterpret_cast<int32_t*>(operands.scratch);
    int32_t* y_steps = x_steps + output.width;
    for (int64_t index = 0; index < output.count; ++index) {
      const Warp warp(operands.input(1) + index * matrix_pitch, is_inverse);
      for (int64_t x = 0; x < output.width; ++x) {
        const Warp::Position part = warp.column_part(x);
        x_steps[x] = part.x;
        y_steps[x] = part.y;
      }
      for_each_band({1, output.height, output.width, output.channels}, operands.pool,
                    [&](int64_t, int64_t begin, int64_t end, int) {
                      for (int64_t y = begin; y < end; ++y) {
                        const Warp::Position part = warp.row_part(y);
                        sample(picture(operands, index), {part.x, part.y, x_steps, y_steps, output.width},
                               operands.output<uint8_t>(0) + output.offset(index, y, 0));
                      }
                    });
    }
  }

  int64_t matrix_pitch;
  bool is_inverse;
};

Binding bind_sampling(const Problem& problem) {
  if (problem.node().op == "ai.jumar.Letterbox") return {.run = Letterbox(problem)};
  return {.run = WarpAffine(problem), .scratch_bytes = 2 * problem.output(0).dim(2) * sizeof(int32_t)};
}

constexpr std::string_view kTests[] = {
    "ai.jumar.Letterbox u8[2,27,97,3]~0,255 size=[40,41]",
    "ai.jumar.Letterbox u8[1,9,7,1]~0,255 size=[64,64] value=0",
    "ai.jumar.Letterbox u8[1,6,35,2]~0,255 size=[6,35]",
    "ai.jumar.Letterbox u8[1,1,1,4]~0,255 size=[3,2]",
    "ai.jumar.WarpAffine u8[3,31,45,3]~0,255 f32[3,2,3]~-2,2 size=[29,53] value=7",
    "ai.jumar.WarpAffine u8[2,40,50,4]~0,255 f32[2,3]~0.1,0.6 size=[33,70] inverse=1",
    "ai.jumar.WarpAffine u8[2,20,30,1]~0,255 f32[2,2,3]~0,0.4 size=[60,90] inverse=1",
    "ai.jumar.WarpAffine u8[1,5,5,2]~0,255 f32[2,3]~-1e9,1e9 size=[3,20] inverse=1",
};
constexpr std::string_view kBenchmarks[] = {
    "ai.jumar.Letterbox u8[1,1080,1920,3]~0,255 size=[640,640]",
    "ai.jumar.WarpAffine u8[1,1080,1920,3]~0,255 f32[2,3]~0.2,0.8 size=[640,640] inverse=1",
};

const CandidateRegistration kRow({.name = "sample_bytes",
                                  .operators = "ai.jumar.Letterbox ai.jumar.WarpAffine",
                                  .bind = bind_sampling,
                                  .tests = kTests,
                                  .benchmarks = kBenchmarks});

}  // namespace
}  // namespace jumar::cpu
