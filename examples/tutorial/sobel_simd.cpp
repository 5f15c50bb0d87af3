// A vector of pixels at a time. Highway compiles this file once for each instruction set, and picks one at run time.
#define HWY_TARGET_INCLUDE "sobel_simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "sobel.h"

HWY_BEFORE_NAMESPACE();
namespace tutorial {
namespace HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

void sobel_row(Rows rows, uint8_t* edges) {
  // |gx| + |gy| is at most 2040, so 16 bits do, and a vector holds twice as many of those as of ints.
  const hn::ScalableTag<int16_t> words;
  const hn::Rebind<uint8_t, decltype(words)> bytes;
  const auto lanes = static_cast<int64_t>(hn::Lanes(words));
  const auto load = [&](const uint8_t* from) HWY_ATTR { return hn::PromoteTo(words, hn::LoadU(bytes, from)); };

  // The borders are left to the plain code, so that this loop has no case to tell apart.
  edges[0] = sobel_pixel(rows, 0);
  int64_t x = 1;
  for (; x + lanes < rows.width; x += lanes) {
    // Both gradients are made of the two diagonals' differences.
    const auto falling = hn::Sub(load(rows.below + x + 1), load(rows.above + x - 1));
    const auto rising = hn::Sub(load(rows.above + x + 1), load(rows.below + x - 1));
    const auto across = hn::Sub(load(rows.middle + x + 1), load(rows.middle + x - 1));
    const auto down = hn::Sub(load(rows.below + x), load(rows.above + x));
    const auto gx = hn::Add(hn::Add(falling, rising), hn::Add(across, across));
    const auto gy = hn::Add(hn::Sub(falling, rising), hn::Add(down, down));
    hn::StoreU(hn::DemoteTo(bytes, hn::Add(hn::Abs(gx), hn::Abs(gy))), bytes, edges + x);  // saturates at 255
  }
  for (; x < rows.width; ++x) edges[x] = sobel_pixel(rows, x);
}

}  // namespace HWY_NAMESPACE
}  // namespace tutorial
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tutorial {
HWY_EXPORT(sobel_row);
void dispatch(Rows rows, uint8_t* edges) { HWY_DYNAMIC_DISPATCH(sobel_row)(rows, edges); }
}  // namespace tutorial

void sobel_row(Rows rows, uint8_t* edges) { tutorial::dispatch(rows, edges); }
#endif
