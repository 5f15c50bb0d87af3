#include "cpu/conv/winograd_tiling.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "cpu/units.h"
#include "kernels/conv/winograd.h"

namespace jumar::cpu {
namespace {

// Costs are in the time of one scalar multiply-add at the peak rate, as measured on Zen 4.
// Fetching one weight from main memory. It overlaps with the multiplications, but not wholly.
constexpr double kWeightCost = 15;
// One pixel of one channel that a transform reads or writes.
constexpr double kTransformCost = 1.3;
// Starting and storing a sum.
constexpr double kSumCost = 4;
// The transforms' calls for one phase of a tile.
constexpr double kTileCost = 600;
// For the guard to measure one number of the input.
constexpr double kGuardCost = 6;

// Of the direct kernel's cost. That is the more accurate, so it keeps what is nearly a tie.
constexpr double kUsualLimit = 0.9;
constexpr double kTuningLimit = 1.3;
constexpr size_t kOtherTilings = 4;
// Of a tile along one axis. Longer ones round too coarsely.
constexpr int64_t kMostOutputs = 6;
constexpr int64_t kDeepFilters = 1 << 19;  // weights
// Of one layer's transformed filters, where the plain ones and other forms may be beside them.
constexpr int64_t kMostOpenFloats = 7 << 20;

double product_cost(double rows, double weights) {
  const double arithmetic = rows * weights;
  const double fetching = kWeightCost * weights;
  return std::max(arithmetic, fetching) + 0.25 * std::min(arithmetic, fetching);
}

double tiling_cost(const ConvShape& shape, const WinogradTiling& tiling, int64_t lanes) {
  const auto& [height, width] = tiling;
  const auto tiles = static_cast<double>(shape.batch * height.tiles * width.tiles);
  const auto inputs = static_cast<double>(round_up(shape.input_channels, lanes));
  const auto outputs = static_cast<double>(round_up(shape.output_channels, lanes));
  const double weights = static_cast<double>(height.products() * width.products() * shape.input_channels) * outputs;
  const bool is_sequence = tiling.is_sequence();
  const double input_pixels = (is_sequence ? 2.0 : 4.0) * tiling.points() * tiling.phases();
  const double output_pixels =
      tiling.points() + (is_sequence ? 1 : 2.0 * height.points + height.outputs) * width.outputs;
  const double measured = real(shape.batch * shape.height.input * shape.width.input) * inputs;
  return product_cost(tiles, weights) + kGuardCost * measured +
         tiles * (kTransformCost * (input_pixels * inputs + output_pixels * outputs) +
                  kSumCost * tiling.points() * outputs + kTileCost * (is_sequence ? 0.5 : tiling.phases() + 1));
}

std::vector<TileAxis> axis_choices(const ConvAxis& conv) {
  std::vector<TileAxis> choices;
  if (conv.stride > 2 || conv.kernel > conv.stride * kernels::kMostPoints) return choices;
  for (TileAxis axis{conv, 1}; axis.points <= kernels::kMostPoints &&
                               axis.outputs <= std::min(divide_up(conv.output, conv.dilation), kMostOutputs);
       axis = {conv, axis.outputs + 1}) {
    choices.push_back(axis);
    if (axis.taps == 1) break;
  }
  return choices;
}

double direct_cost(const ConvShape& shape, int64_t lanes) {
  const auto pixels = static_cast<double>(shape.output_pixels());
  const auto outputs = static_cast<double>(round_up(shape.output_channels, lanes));
  return product_cost(pixels, static_cast<double>(shape.taps() * shape.input_channels) * outputs) +
         kSumCost * pixels * outputs;
}

// Those that cost less than `limit` times the direct kernel, the cheapest first.
std::vector<WinogradTiling> cheapest_tilings(const ConvShape& shape, int64_t lanes, double limit) {
  const double direct = direct_cost(shape, lanes);
  const auto cost = [&](const WinogradTiling& tiling) { return tiling_cost(shape, tiling, lanes); };
  std::vector<WinogradTiling> tilings;
  for (const TileAxis& height : axis_choices(shape.height)) {
    for (const TileAxis& width : axis_choices(shape.width)) {
      if (height.conv.dilation != 1 || (width.conv.dilation != 1 && !WinogradTiling{height, width}.is_sequence()))
        continue;
      const double own = cost({height, width});
      if (own < limit * direct) tilings.insert(std::ranges::upper_bound(tilings, own, {}, cost), {height, width});
    }
  }
  return tilings;
}

int64_t filter_floats(const ConvShape& shape, const WinogradTiling& tiling) {
  return shape.input_channels * shape.output_channels * tiling.height.products() * tiling.width.products();
}

// The better of the tiles that suit one or two typical sizes.
std::optional<WinogradTiling> lasting_tiling(const ConvShape& shape, int64_t lanes) {
  // Deep filters meet small pictures, and their forms for large tiles would be most of a model's memory.
  const bool is_deep = shape.taps() * shape.input_channels * shape.output_channels > kDeepFilters;
  const Shape lengths = shape.rank == 1 ? Shape{1024} : is_deep ? Shape{8} : Shape{16, 60};
  // The direct kernel keeps a form of its own. Along a sequence, it must be much faster to be worth that.
  double least = (shape.rank == 1 ? 2 : kUsualLimit) * direct_cost(shape, lanes);
  std::optional<WinogradTiling> best;
  for (const int64_t length : lengths) {
    const std::optional<WinogradTiling> typical = choose_tiling(with_outputs(shape, length), lanes);
    if (!typical) continue;
    const WinogradTiling own{{shape.height, typical->height.outputs}, {shape.width, typical->width.outputs}};
    if (const double cost = tiling_cost(shape, own, lanes); cost < least) {
      least = cost;
      best = own;
    }
  }
  return best;
}

}  // namespace

TileAxis::TileAxis(const ConvAxis& axis, int tile_outputs)
    : conv(axis),
      outputs(tile_outputs),
      phases(static_cast<int>(std::min(axis.stride, axis.kernel))),
      taps(static_cast<int>(divide_up(axis.kernel, axis.stride))),
      points(outputs + taps - 1),
      tiles(divide_up(axis.output, outputs * axis.dilation) * axis.dilation) {}

std::optional<WinogradTiling> choose_tiling(const ConvShape& shape, int64_t lanes, Variation sizes) {
  if (sizes == Variation::certain || (sizes == Variation::possible && shape.rank == 1))
    return lasting_tiling(shape, lanes);
  for (const WinogradTiling& tiling : cheapest_tilings(shape, lanes, kUsualLimit)) {
    if (sizes == Variation::none || filter_floats(shape, tiling) <= kMostOpenFloats) return tiling;
  }
  return std::nullopt;
}

std::vector<WinogradTiling> other_tilings(const ConvShape& shape, int64_t lanes) {
  std::vector<WinogradTiling> tilings = cheapest_tilings(shape, lanes, kTuningLimit);
  if (choose_tiling(shape, lanes)) tilings.erase(tilings.begin());
  // Tiles of one output are the direct algorithm with more copying.
  std::erase_if(tilings,
                [](const WinogradTiling& tiling) { return tiling.height.outputs == 1 && tiling.width.outputs == 1; });
  if (tilings.size() > kOtherTilings) tilings.erase(tilings.begin() + kOtherTilings, tilings.end());
  return tilings;
}

}  // namespace jumar::cpu
