#include "media/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "media/taps.h"

namespace jumar::media {
namespace {

// Weights are fixed-point numbers: 32 bits, less 8 for a pixel and 2 for the sign and for bicubic's overshoot.
constexpr int kFractionBits = 22;
constexpr int32_t kHalf = 1 << (kFractionBits - 1);

uint8_t to_pixel(int32_t sum) { return std::clamp(sum >> kFractionBits, 0, 255); }

// The source pixels behind one pixel of the result, along one axis.
struct Taps {
  int64_t first = 0;
  std::vector<int32_t> weights;
};

std::vector<Taps> taps_for(Filter filter, int64_t source_size, int64_t size, int64_t first, int64_t count) {
  const double scale = static_cast<double>(source_size) / static_cast<double>(size);
  // Shrinking widens the filter: that is the antialiasing.
  const double stretch = std::max(scale, 1.0);
  const double reach = antialiasing_reach(filter == Filter::bicubic) * stretch;
  std::vector<Taps> all(count);
  for (int64_t position = first; Taps& taps : all) {
    const double centre = (static_cast<double>(position++) + 0.5) * scale;
    taps.first = std::max<int64_t>(0, std::llround(centre - reach));
    const int64_t end = std::min<int64_t>(source_size, std::llround(centre + reach));
    std::vector<double> weights;
    for (int64_t at = taps.first; at < end; ++at) {
      weights.push_back(
          antialiasing_weight(filter == Filter::bicubic, (static_cast<double>(at) - centre + 0.5) / stretch));
    }
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    for (const double weight : weights) taps.weights.push_back(std::lround(weight / total * (1 << kFractionBits)));
  }
  return all;
}

void resize_row(const uint8_t* source, const std::vector<Taps>& columns, uint8_t* target) {
  for (const Taps& taps : columns) {
    const uint8_t* pixel = source + taps.first * Picture::kChannels;
    int32_t red = kHalf;
    int32_t green = kHalf;
    int32_t blue = kHalf;
    for (const int32_t weight : taps.weights) {
      red += *pixel++ * weight;
      green += *pixel++ * weight;
      blue += *pixel++ * weight;
    }
    *target++ = to_pixel(red);
    *target++ = to_pixel(green);
    *target++ = to_pixel(blue);
  }
}

}  // namespace

Picture resize(const Picture& source, Size size, const Rectangle& part, Filter filter) {
  Picture result(part.size);
  require(part.left >= 0 && part.top >= 0 && part.left <= size.width - result.width() &&
              part.top <= size.height - result.height(),
          "a crop of {}x{} does not fit in a picture resized to {}x{}", result.width(), result.height(), size.width,
          size.height);
  const std::vector<Taps> columns = taps_for(filter, source.width(), size.width, part.left, result.width());
  const std::vector<Taps> rows = taps_for(filter, source.height(), size.height, part.top, result.height());

  // Across first, rounding to bytes, and then down.
  const int64_t first_row = rows.front().first;
  Picture narrow({result.width(), rows.back().first + std::ssize(rows.back().weights) - first_row});
  for (int64_t y = 0; y < narrow.height(); ++y) resize_row(source.row(first_row + y), columns, narrow.row(y));

  std::vector<int32_t> sums(result.row_bytes());
  for (int64_t y = 0; y < result.height(); ++y) {
    std::ranges::fill(sums, kHalf);
    for (int64_t at = rows[y].first - first_row; const int32_t weight : rows[y].weights) {
      const uint8_t* row = narrow.row(at++);
      for (size_t index = 0; index < sums.size(); ++index) sums[index] += row[index] * weight;
    }
    std::ranges::transform(sums, result.row(y), to_pixel);
  }
  return result;
}

Size size_covering(Size source, Size target) {
  return {std::max(target.width, target.height * source.width / source.height),
          std::max(target.height, target.width * source.height / source.width)};
}

Rectangle centred(Size whole, Size part) {
  // A half goes to the even neighbour.
  const auto half = [](int64_t margin) { return margin / 2 + (margin % 4 == 3 ? 1 : 0); };
  return {half(whole.width - part.width), half(whole.height - part.height), part};
}

}  // namespace jumar::media
