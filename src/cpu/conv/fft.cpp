// Overlap-save FFT convolution, in three passes over a block of tiles: each plane is transformed along its height and
// width; each frequency is convolved along the depth (fft_product.h); and each plane is transformed back.
#include "cpu/conv/fft_product.h"
#include "cpu/guard/tile_guard.h"
#include "cpu/product/epilogue.h"
#include "cpu/product/packed_weights.h"
#include "kernels/dispatch.h"
#include "ops/fused/epilogue.h"
#include "ops/fused/fft_conv.h"

namespace jumar::cpu {
namespace {

class FftConv {
 public:
  FftConv(const Problem& problem, const ConvShape& shape, const FftTiling& tiling, Binding& binding)
      : tiling_(tiling),
        input_channels_(shape.input_channels),
        output_channels_(shape.output_channels),
        planar_input_(problem.attributes().flag("planar_input")),
        planar_output_(problem.attributes().flag("planar_output")),
        kernels_(&kernels::kernels_for<kernels::FftKernels>(problem.isa)),
        planes_(tiling, *kernels_),
        product_(shape, tiling, *kernels_),
        filters_(
            problem, kWeightsInput,
            fmt::format("fft {} {}x{}x{} of {}", kernels_->lanes, tiling.depth.points(), tiling.height.points(),
                        tiling.width.points(), tiling.depth.conv.kernel),
            product_.filter_floats(),
            [product = product_](const float* source, float* packed, ThreadPool& pool) {
              product.pack_filters(source, packed, pool);
            },
            binding, keeps_transformed_filters(problem, shape, product_.filter_floats())),
        epilogue_(problem) {
    const int64_t plane_floats = tiling.height.points() * tiling.width.points() * strip_pitch();
    const int64_t across = tiling.width.tiles();
    strip_columns_ = std::max<int64_t>(1, cache_sizes().level2 / 3 / (plane_floats * int64_t{sizeof(float)}));
    if (strip_columns_ > across) strip_columns_ -= strip_columns_ % across;
    strip_columns_ = std::min({strip_columns_, tiling.block_columns,
                               divide_up(tiling.block_columns * tiling.slices(), int64_t{4} * problem.threads)});
    const int64_t strip_floats = planar_input_ || planar_output_ ? std::min(strip_columns_, across) * plane_floats : 0;
    worker_floats_ = round_up(std::max(product_.work_floats(), planes_.work_floats() + strip_floats), 16);
    spectrum_offset_ = reserve_scratch(binding, product_.spectrum_floats());
    work_offset_ = reserve_scratch(binding, problem.threads * worker_floats_);

    Epilogue::describe(binding);
    if (!planar_input_) binding.pitched_inputs |= operand_bit(0);
    if (planar_output_) binding.in_place_inputs = binding.pitched_outputs = 0;
    binding.note = fmt::format("{}x{}x{} points, {} of {} columns at a time", tiling.depth.points(),
                               tiling.height.points(), tiling.width.points(), tiling.block_columns, tiling.columns);
  }

  void operator()(const Operands& operands) const {
    (*this)(operands, [](const PixelBlock& /*block*/) {});
  }

  void operator()(const Operands& operands, MeasurePixels measure) const {
    const Run run{operands, epilogue_.bind(operands), scratch_at(operands, spectrum_offset_), measure};
    const float* filters = filters_.get(operands);
    for (int64_t first = 0; first < tiling_.columns; first += tiling_.block_columns) {
      const int64_t columns = std::min(tiling_.block_columns, tiling_.columns - first);
      for_each_strip(run, tiling_.depth.conv.input, first, columns, &FftConv::transform_input);
      operands.pool.parallel_for(tiling_.frequencies(), [&](int64_t frequency, int worker) {
        product_.run(frequency, columns, filters, run.spectrum, work_of(operands, worker));
      });
      for_each_strip(run, tiling_.depth.conv.output, first, columns, &FftConv::transform_output);
    }
  }

 private:
  struct Run {
    const Operands& operands;
    Epilogue::Bound epilogue;
    float* spectrum;
    MeasurePixels measure;
  };

  // Planes that lie side by side in the image. A planar tensor is transposed a strip at a time, for its long rows.
  struct Strip {
    int64_t image;
    int64_t slice;
    int64_t tile_row;
    int64_t first_tile;
    int64_t tiles;
    int64_t first_column;  // in the block
    float* work;
  };

  int64_t strip_pitch() const { return round_up(std::max(input_channels_, output_channels_), kernels_->lanes); }
  float* work_of(const Operands& operands, int worker) const {
    return scratch_at(operands, work_offset_) + worker * worker_floats_;
  }

  void for_each_strip(const Run& run, int64_t slices, int64_t first, int64_t columns,
                      void (FftConv::*action)(const Run&, const Strip&) const) const {
    const int64_t across = tiling_.width.tiles();
    const int64_t down = tiling_.height.tiles();
    const int64_t tasks = divide_up(columns, strip_columns_);
    run.operands.pool.parallel_for(slices * tasks, [&](int64_t task, int worker) {
      int64_t column = task % tasks * strip_columns_;
      for (const int64_t end = std::min(column + strip_columns_, columns); column < end;) {
        const int64_t row = (first + column) / across;
        const int64_t tile = (first + column) % across;
        const int64_t tiles = std::min(across - tile, end - column);
        (this->*action)(run,
                        {row / down, task / tasks, row % down, tile, tiles, column, work_of(run.operands, worker)});
        column += tiles;
      }
    });
  }

  // Each pixel belongs to the first tile that reads it.
  PixelBlock new_pixels(const Strip& strip) const {
    const auto first_new = [](const FftAxis& axis, int64_t tile) {
      if (tile == 0 || tile == axis.tiles()) return tile == 0 ? 0 : axis.conv.input;
      return std::clamp<int64_t>(tile * axis.outputs() + axis.conv.kernel - 1 - axis.conv.pad, 0, axis.conv.input);
    };
    const auto& [depth, height, width, columns, block_columns] = tiling_;
    const int64_t x = first_new(width, strip.first_tile);
    const int64_t y = first_new(height, strip.tile_row);
    return {(strip.image * depth.conv.input + strip.slice) * height.conv.input + y,
            first_new(height, strip.tile_row + 1) - y, x, first_new(width, strip.first_tile + strip.tiles) - x};
  }

  void transform_input(const Run& run, const Strip& strip) const {
    PixelBlock block = new_pixels(strip);
    // Many planes may share a cache set, and then would come from memory twice.
    const bool measures_copy =
        planar_input_ && input_channels_ >= kernels_->lanes && block.rows > 0 && block.columns > 0;
    if (!measures_copy) run.measure(block);
    const auto& [depth, height, width, columns, block_columns] = tiling_;
    const TileSpan rows = height.input_span(strip.tile_row);
    const int64_t left = width.input_span(strip.first_tile).first;
    const int64_t volume = depth.conv.input * height.conv.input * width.conv.input;
    const int64_t pixel = (strip.slice * height.conv.input + rows.first) * width.conv.input + left;
    int64_t pixel_step = run.operands.inputs[0].pitch;
    int64_t row_step = width.conv.input * pixel_step;
    const float* source = run.operands.input(0);
    if (planar_input_) {
      const TileSpan last = width.input_span(strip.first_tile + strip.tiles - 1);
      const int64_t pixels = last.first + last.size() - left;
      float* copy = strip.work + planes_.work_floats();
      pixel_step = strip_pitch();
      row_step = pixels * pixel_step;
      kernels_->to_pixels(source + strip.image * input_channels_ * volume + pixel,
                          {input_channels_, volume, rows.size(), width.conv.input, pixels, pixel_step}, copy);
      source = copy;
      if (measures_copy) {
        const int64_t row = block.first_row % height.conv.input - rows.first;
        run.measure({block.first_row, block.rows, block.first_column, block.columns,
                     copy + row * row_step + (block.first_column - left) * pixel_step, pixel_step, row_step});
      }
    } else {
      source += (strip.image * volume + pixel) * pixel_step;
    }
    const int64_t lanes = kernels_->lanes;
    for (int64_t tile = 0; tile < strip.tiles; ++tile) {
      const TileSpan pixels = width.input_span(strip.first_tile + tile);
      for (int64_t channel = 0; channel < input_channels_; channel += lanes) {
        float* plane = run.spectrum + product_.plane_offset(strip.slice, strip.first_column + tile, channel / lanes);
        planes_.forward({source + (pixels.first - left) * pixel_step + channel, pixel_step, row_step,
                         std::min(lanes, input_channels_ - channel), rows, pixels},
                        plane, 2 * lanes, strip.work, plane + product_.plane_offset(0, 0, 1));
      }
    }
  }

  void transform_output(const Run& run, const Strip& strip) const {
    const auto& [depth, height, width, columns, block_columns] = tiling_;
    const Epilogue::Bound& epilogue = run.epilogue;
    const TileSpan rows = height.output_span(strip.tile_row);
    const int64_t left = width.output_span(strip.first_tile).first;
    const int64_t strip_pixels = std::min(strip.tiles * width.outputs(), width.conv.output - left);
    const int64_t volume = depth.conv.output * height.conv.output * width.conv.output;
    const int64_t pixel = (strip.slice * height.conv.output + rows.first) * width.conv.output + left;
    const int64_t pixel_step = planar_output_ ? strip_pitch() : run.operands.outputs[0].pitch;
    const int64_t row_step = (planar_output_ ? strip_pixels : width.conv.output) * pixel_step;
    float* target = planar_output_ ? strip.work + planes_.work_floats()
                                   : run.operands.output(0) + (strip.image * volume + pixel) * pixel_step;
    const int64_t lanes = kernels_->lanes;
    for (int64_t tile = 0; tile < strip.tiles; ++tile) {
      const TileSpan pixels = width.output_span(strip.first_tile + tile);
      const int64_t x = pixels.first - left;
      for (int64_t channel = 0; channel < output_channels_; channel += lanes) {
        const float* plane =
            run.spectrum + product_.plane_offset(strip.slice, strip.first_column + tile, channel / lanes);
        planes_.inverse(plane,
                        {target + x * pixel_step + channel, pixel_step, row_step,
                         std::min(lanes, output_channels_ - channel), rows, pixels},
                        {epilogue.bias_at(channel), epilogue.residual_at(strip.image * volume + pixel + x, channel),
                         epilogue.residual_pitch, width.conv.output * epilogue.residual_pitch, epilogue.clamp.alpha,
                         epilogue.clamp.beta},
                        strip.work, plane + product_.plane_offset(0, 0, 1));
      }
    }
    for (int64_t row = 0; row < rows.size(); ++row) {
      epilogue.activate({target + row * row_step, strip_pixels, output_channels_, pixel_step}, 0);
    }
    if (planar_output_) {
      kernels_->to_planes(target, {output_channels_, volume, rows.size(), width.conv.output, strip_pixels, pixel_step},
                          run.operands.output(0) + strip.image * output_channels_ * volume + pixel);
    }
  }

  FftTiling tiling_;
  int64_t input_channels_;
  int64_t output_channels_;
  bool planar_input_;
  bool planar_output_;
  const kernels::FftKernels* kernels_;
  PlaneTransform planes_;
  DepthProduct product_;
  PackedWeights filters_;
  Epilogue epilogue_;

  int64_t strip_columns_ = 0;
  int64_t worker_floats_ = 0;
  size_t spectrum_offset_ = 0;
  size_t work_offset_ = 0;
};

std::array<int64_t, 3> tile_outputs(const FftChoice& choice) {
  const auto& [depth, height, width, columns, block_columns] = choice.tiling;
  return {(choice.is_turned ? height : depth).outputs(), (choice.is_turned ? depth : height).outputs(),
          width.outputs()};
}

Binding bind_fft(const Problem& problem) {
  const bool is_chosen = problem.node().op == "jumar.FftConv";
  const std::optional<ConvShape> shape = is_chosen ? conv_shape(ChannelsLastConv(problem).call()) : conv_shape(problem);
  if (!shape) return decline(kNoConvShape);
  if (const char* obstacle = fft_obstacle(*shape)) return decline(obstacle);
  if (!problem.input(kWeightsInput).has_data()) return decline("the weights are not constant");
  const auto choice = (problem.sizes == Variation::certain ? choose_lasting_fft_tiling : choose_fft_tiling)(
      *shape, kernels::kernels_for<kernels::FftKernels>(problem.isa).lanes);
  if (!choice) return decline("its spectra would be too large");
  if (!is_chosen && !choice->is_fastest) return decline("no tile would be faster than the other kernels");
  auto survey = survey_filters(problem, *shape);
  if (!survey->is_dense) return decline(kNotDense);
  Binding binding;
  const FftConv conv(problem, *shape, choice->tiling, binding);
  binding.run = conv;
  guard_tiles(problem, *shape,
              {tile_outputs(*choice), problem.attributes().flag("planar_input"),
               problem.attributes().flag("planar_output"), conv},
              std::move(survey), binding);
  return binding;
}

constexpr std::string_view kFftTests[] = {
    "nhwc.Conv f32[1,11,13,12,17] const:f32[9,17,5,5,5] const:f32[9] f32[1,11,13,12,9] pads=[2,2,2,2,2,2]",
    "jumar.FftConv f32[2,5,9,10,19] const:f32[33,5,3,4,2] planar_input=1 planar_output=1 activation=Swish",
    "jumar.FftConv f32[1,80,5,7,3] const:f32[2,3,6,1,3] _ f32[1,78,5,5,2] pads=[3,0,0,0,0,0] planar_output=1",
    "jumar.FftConv f32[3,18,21,40] const:f32[3,18,7,5] _ _ const:f32[3] planar_input=1 activation=PRelu",
    "jumar.FftConv f32[1,6,7,5] const:f32[7,5,4,4] pads=[30,0,1,41] activation=Clip alpha=0.0 beta=2.0",
    "jumar.FftConv f32[1,2,3,4] const:f32[5,2,3,4] pads=[40,90,0,90] planar_input=1",
    "jumar.FftConv f32[2,300,21] const:f32[35,21,11] const:f32[35] pads=[5,5]",
    "jumar.FftConv f32[1,7,9,16,3] const:f32[2,3,7,6,9] pads=[3,1,5,2,3,4]",
    "jumar.FftConv f32[1,45,63,2] const:f32[1,2,31,31] pads=[0,4,0,4]",
    "jumar.FftConv f32[9,20,11,11,1] const:f32[1,1,3,3,3]",
};
constexpr std::string_view kFftBenchmarks[] = {
    "nhwc.Conv f32[1,64,64,64,32] const:f32[32,32,7,7,7] const:f32[32] pads=[3,3,3,3,3,3]",
    "nhwc.Conv f32[1,32,32,32,64] const:f32[64,64,3,3,3] const:f32[64] pads=[1,1,1,1,1,1]",
    "nhwc.Conv f32[1,46,46,128] const:f32[128,128,7,7] const:f32[128] pads=[3,3,3,3]",
    "nhwc.Conv f32[1,4096,128] const:f32[128,128,11] const:f32[128] pads=[5,5]",
};

const CandidateRegistration kFftRow({.name = "conv_fft",
                                     .operators = "nhwc.Conv jumar.FftConv",
                                     .tier = Tier::tuned,
                                     .priority = 10,
                                     .bind = bind_fft,
                                     .tests = kFftTests,
                                     .benchmarks = kFftBenchmarks,
                                     .tolerance = 2e-6});

}  // namespace
}  // namespace jumar::cpu
