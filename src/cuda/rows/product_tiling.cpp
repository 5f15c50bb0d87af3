#include "cuda/rows/product_tiling.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace jumar::cuda {
namespace {

constexpr ProductTiling kTiles[] = {
    {16, 16, 1, 1, 8, 8},  {16, 32, 1, 2, 4, 4},  {16, 64, 1, 2, 4, 4},   {32, 16, 2, 1, 4, 4},  {32, 32, 2, 1, 4, 4},
    {32, 64, 1, 2, 4, 4},  {64, 16, 4, 1, 2, 2},  {64, 32, 2, 1, 4, 4},   {64, 32, 4, 2, 1, 2},  {64, 64, 2, 2, 2, 2},
    {64, 64, 4, 2, 1, 2},  {64, 48, 4, 1, 2, 2},  {64, 96, 2, 4, 1, 2},   {64, 128, 2, 4, 1, 2}, {128, 16, 8, 1, 1, 2},
    {128, 32, 4, 2, 1, 2}, {128, 64, 4, 2, 1, 2}, {128, 128, 2, 4, 1, 2}, {32, 32, 2, 4, 1, 2},  {32, 96, 1, 4, 2, 4},
};
constexpr int64_t kSplits[] = {1, 2, 3, 4, 6, 8};

int64_t stage_bytes(const ProductTiling& tiling, const ProductSizes& sizes) {
  return 16 * tiling.steps * (4 * tiling.rows + sizes.weight_bytes * tiling.columns);
}

int64_t rounds_of(const ProductTiling& tiling, const ProductSizes& sizes) {
  return divide_up(sizes.depth, 16 * tiling.steps * tiling.splits);
}

// About half of a multiprocessor's shared memory stays free, so that the next kernel can start and fetch its weights.
void fit_stages(ProductTiling& tiling, const ProductSizes& sizes, const CardFacts& card) {
  constexpr int64_t kMostStages = 8;
  const int64_t rounds = rounds_of(tiling, sizes);
  const int64_t stage = stage_bytes(tiling, sizes);
  const int64_t fitting = std::clamp<int64_t>((card.shared_bytes / 2 - 2048) / stage, 3, kMostStages);
  // The loop fills one stage while it reads another, unless all are filled before it.
  tiling.stages = rounds <= fitting ? rounds + 1 : fitting;
  const int64_t sums = 4 * tiling.warps_deep * tiling.rows * (tiling.columns + 8);
  tiling.shared_bytes = std::max(std::min(rounds, fitting) * stage, sums);
  // A kernel that starts early may get two blocks on one multiprocessor while others idle, unless two cannot fit.
  if (card.has_clusters() && tiling.blocks(sizes) <= card.multiprocessors) {
    tiling.shared_bytes = std::max(tiling.shared_bytes, card.shared_bytes / 2 + 2048);
  }
}

// In cycles.
double product_time(const ProductTiling& tiling, const ProductSizes& sizes, const CardFacts& card) {
  const auto rounds = static_cast<double>(rounds_of(tiling, sizes));
  const auto area = static_cast<double>(tiling.rows * tiling.columns);
  const double arithmetic =
      area * 16 * static_cast<double>(tiling.steps) / (sizes.format == DataType::float32 ? 200 : 1000);
  const double loading = static_cast<double>(stage_bytes(tiling, sizes)) / 40;
  const double round = std::max(arithmetic, loading) + 60;
  const double finishing = area * static_cast<double>(tiling.warps_deep) / 16 +
                           (tiling.splits > 1 ? 900 + area * static_cast<double>(tiling.warps_deep) / 6 : 0);
  // A cluster must lie within one group of about 16 multiprocessors.
  const int64_t usable = card.multiprocessors * (tiling.splits <= 2 ? 100 : tiling.splits == 6 ? 78 : 91) / 100;
  const auto waves = static_cast<double>(divide_up(tiling.blocks(sizes), usable));
  return waves * (rounds * round + finishing + 300);
}

}  // namespace

int64_t ProductTiling::blocks(const ProductSizes& sizes) const {
  return sizes.matrices * divide_up(sizes.rows, rows) * divide_up(sizes.columns, columns) * splits;
}

int64_t ProductTiling::resident_blocks(const ProductSizes& sizes) const {
  const int64_t sums = rows * columns / (32 * warps_down * warps_across);
  return sums > (sizes.format == DataType::float32 ? 16 : 64) ? 1 : 2;
}

std::string ProductTiling::name() const {
  return fmt::format("{}x{}x{} by {}x{}x{} warps in {}", rows, columns, 16 * steps, warps_down, warps_across,
                     warps_deep, splits);
}

std::vector<ProductTiling> product_tilings(const ProductSizes& sizes, const CardFacts& card) {
  std::vector<ProductTiling> tilings;
  for (ProductTiling tiling : kTiles) {
    for (const int64_t splits : kSplits) {
      if (splits > 1 && (!card.has_clusters() || splits * 16 * tiling.steps > sizes.depth)) break;
      tiling.splits = splits;
      fit_stages(tiling, sizes, card);
      if (tiling.shared_bytes <= card.shared_bytes) tilings.push_back(tiling);
    }
  }
  std::ranges::stable_sort(tilings, {}, [&](const ProductTiling& tiling) { return product_time(tiling, sizes, card); });
  return tilings;
}

}  // namespace jumar::cuda
