#include "media/border.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "base/arithmetic.h"
#include "media/sampler.h"

namespace jumar::media {
namespace {

// The samples of the inner region along one axis, among `total`.
struct Extent {
  int64_t first;
  int64_t count;
  int64_t total;

  Extent(int64_t first_pixel, int64_t pixels, int64_t total_pixels, int shift)
      : first(first_pixel >> shift),
        count(divide_up(first_pixel + pixels, 1 << shift) - first),
        total(divide_up(total_pixels, 1 << shift)) {}

  int64_t margin() const { return total - count; }
  // The samples of the margin, from 0 to margin().
  int64_t outside(int64_t index) const { return index < first ? index : index + count; }

  int64_t source_of(int64_t sample, BorderKind kind) const {
    if (kind == BorderKind::replicate || count == 1) return std::clamp(sample, first, first + count - 1);
    const int64_t period = kind == BorderKind::reflect ? 2 * count : 2 * count - 2;
    const int64_t phase = ((sample - first) % period + period) % period;
    return first + (phase < count ? phase : period - phase - (kind == BorderKind::reflect ? 1 : 0));
  }
};

void fill_plane(const Frame& frame, int plane, const Rectangle& inner, const Border& border) {
  const FormatInfo& format = info(frame.format);
  const bool is_constant = border.kind == BorderKind::constant;
  const int64_t row_bytes = plane_size(frame.format, plane, frame.size).width;
  const Extent rows(inner.top, inner.size.height, frame.size.height, format.components[plane].shift_y);

  std::vector<uint8_t> colour(row_bytes);
  std::vector<std::pair<int32_t, int32_t>> copies;  // to and from, in bytes
  for (int index = 0; index < format.count; ++index) {
    const Component& component = format.components[index];
    if (component.plane != plane) continue;
    const auto byte_of = [&](int64_t sample) { return component.offset + sample * component.step; };
    for (int64_t at = component.offset; at < row_bytes; at += component.step) colour[at] = border.colour[index];
    const Extent columns(inner.left, inner.size.width, frame.size.width, component.shift_x);
    for (int64_t number = 0; number < columns.margin(); ++number) {
      const int64_t sample = columns.outside(number);
      copies.emplace_back(byte_of(sample), byte_of(is_constant ? sample : columns.source_of(sample, border.kind)));
    }
  }

  for_each_row(rows.count, std::ssize(copies) + 1, [&](int64_t y, int) {
    uint8_t* row = frame.row(plane, rows.first + y);
    const uint8_t* source = is_constant ? colour.data() : row;
    for (const auto& [to, from] : copies) row[to] = source[from];
  });
  for (int64_t number = 0; number < rows.margin(); ++number) {
    const int64_t y = rows.outside(number);
    std::memcpy(frame.row(plane, y), is_constant ? colour.data() : frame.row(plane, rows.source_of(y, border.kind)),
                row_bytes);
  }
}

}  // namespace

void fill_border(const Frame& frame, const Rectangle& inner, const Border& border) {
  check_region(inner, frame.size, "the region inside the border");
  for (int plane = 0; plane < info(frame.format).planes; ++plane) fill_plane(frame, plane, inner, border);
}

}  // namespace jumar::media
