#include "cpu/matrix/matrix_cut.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "cpu/units.h"

namespace jumar::cpu {
namespace {

using kernels::kMatrixPanel;
using kernels::kTileSide;
using kernels::Split;

// Of a block's lines, if they are to stay in L1.
constexpr int64_t kSmallBlockBytes = 32 << 10;
// So few rows are one block, so that the weights have all of their arithmetic to arrive in.
constexpr int64_t kOneBlockTiles = 16;

// In cycles. One tile times another, in practice:
constexpr double kTileCycles = 22;
constexpr double kDotTileCycles = 135;
// A cache line from another core or from memory.
constexpr double kFarLineCycles = 14;
// To convert a line, and to finish a vector of sums.
constexpr double kConversionCycles = 4;
constexpr double kFinishCycles = 8;
constexpr double kDotFinishCycles = 4;
// To hand a task to another thread and wait for it.
constexpr double kSharingCycles = 3000;

MatrixCut cut_with(const MatrixWork& work, int64_t groups, int64_t team) {
  const LineImage& image = work.image;
  const LineDepth& depth = image.depth();
  const int64_t halves = work.split == Split::neither ? 1 : 2;
  const int64_t panels = divide_up(divide_up(work.columns, kMatrixPanel), groups);
  const int64_t weight_lines = panels * depth.steps() * step_lines(work.split);
  const int64_t tiles = divide_up(image.positions(), kTileSide);
  const int64_t position_bytes = image.phases() * depth.slice_lines * halves * kAlignment;

  // Weights that stay in L2 meet blocks that stay in L1, if the halo allows. Others are fetched again for each block.
  MatrixCut cut{.groups = groups,
                .weights_stay = weight_lines * static_cast<int64_t>(kAlignment) <= cache_sizes().level2 * 3 / 8};
  int64_t rows = cache_sizes().level2 / 2 / position_bytes;
  if (cut.weights_stay && tiles > kOneBlockTiles * team)
    rows = std::min(rows / 2, std::max(kSmallBlockBytes / position_bytes, 8 * image.halo()));
  rows = round_up(std::max({rows, image.halo(), int64_t{1}}), kMatrixPanel);
  const int64_t blocks = divide_up(tiles * kTileSide, rows * team);  // of each thread
  const int64_t bands = team > 1 && blocks >= 4 ? 2 : 1;             // so that another can take over from a slow one
  cut.bands = std::min(team * bands, tiles);
  cut.blocks = divide_up(blocks, bands);
  cut.block_rows = round_up(divide_up(divide_up(tiles, cut.bands), cut.blocks) * kTileSide, kMatrixPanel);

  const double own_tiles = real(divide_up(tiles, team));
  const double vectors = real(std::min(2 * panels, divide_up(work.columns, kTileSide)));
  const double products = real(1 + static_cast<int64_t>(work.split));
  const double arithmetic =
      own_tiles * vectors * real(depth.steps()) * products * (work.has_tiles ? kTileCycles : kDotTileCycles);
  const double fetching = real(weight_lines * (cut.weights_stay ? 1 : blocks)) * kFarLineCycles;
  const double converted = (own_tiles * kTileSide + real(blocks * image.halo())) * real(image.phases() * depth.lines);
  const double conversion = real(halves) * kConversionCycles + (groups * team > 1 ? 2 * kFarLineCycles : 0);
  cut.cycles = std::max(arithmetic, fetching) + 0.25 * std::min(arithmetic, fetching) + converted * conversion +
               own_tiles * kTileSide * vectors * (work.has_tiles ? kFinishCycles : kDotFinishCycles) +
               (groups * team > 1 ? kSharingCycles : 0);
  return cut;
}

}  // namespace

MatrixCut cut_matrix(const MatrixWork& work, int threads) {
  MatrixCut best = cut_with(work, 1, 1);
  // Even for one thread, the input lies in the others' caches.
  if (threads > 1)
    best.cycles += real(work.image.positions() * work.image.phases() * work.image.depth().lines) * 2 * kFarLineCycles;
  const int64_t most_groups = std::min<int64_t>(threads, divide_up(work.columns, kMatrixPanel));
  for (int64_t groups = 1; threads > 1 && groups <= most_groups; ++groups) {
    const MatrixCut cut = cut_with(work, groups, threads / groups);
    if (cut.cycles < best.cycles) best = cut;
  }
  return best;
}

}  // namespace jumar::cpu
