#include "media/convert.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>

#include "media/colour.h"
#include "media/sampler.h"

namespace jumar::media {
namespace {

bool needs_mixing(const Frame& source, const Frame& target) {
  const bool is_rgb = info(source.format).is_rgb;
  return is_rgb != info(target.format).is_rgb || (!is_rgb && source.colours != target.colours);
}

// Makes rows of those of the target's components that have one size.
class RowMaker {
 public:
  RowMaker(const Frame& source, const Frame& target, const Axis& across, const Axis& down, Interpolation interpolation,
           ComponentRange made)
      : made_(made),
        mixes_count_(needs_mixing(source, target) ? std::min(made.end, 3) - made.first : 0),
        sampler_(source, across, down, interpolation, info(target.format).components[made.first],
                 mixes_count_ > 0 ? ComponentRange{0, std::max(made.end, 3)} : made),
        mixed_(mixes_count_, sampler_.width()) {
    const ColourMap map = chain(to_rgb(source), from_rgb(target));
    const auto fixed = [](double value) { return std::lround(value * (1 << kernels::kMixBits)); };
    for (int index = 0; index < mixes_count_; ++index) {
      const auto& row = map[made.first + index];
      kernels::ByteMix& mix = mixes_[index];
      // The bias makes up for the weights' rounding at mid-grey, so that neutral chroma stays neutral.
      mix.bias = static_cast<int32_t>(fixed(row[3] + 128 * (row[0] + row[1] + row[2]) + 0.5));
      for (int input = 0; input < 3; ++input) {
        mix.weights[input] = static_cast<int16_t>(fixed(row[input]));
        mix.bias -= 128 * mix.weights[input];
      }
    }
  }

  int64_t width() const { return sampler_.width(); }

  void make(int64_t y, int worker, ComponentRows& rows) {
    const ComponentRows& sampled = sampler_.rows(y, worker);
    std::copy(sampled.begin() + made_.first, sampled.begin() + made_.end, rows.begin() + made_.first);
    if (mixes_count_ == 0) return;
    std::array<uint8_t*, 3> mixed{};
    for (int index = 0; index < mixes_count_; ++index)
      rows[made_.first + index] = mixed[index] = mixed_.row(worker, index);
    kernels_.mix(sampled.data(), mixes_.data(), mixes_count_, width(), mixed.data());
  }

 private:
  const kernels::RowKernels& kernels_ = kernels::row_kernels(default_isa());
  ComponentRange made_;
  int mixes_count_;
  std::array<kernels::ByteMix, 3> mixes_{};
  Sampler sampler_;
  WorkerRows mixed_;
};

// Puts rows of components into a region of the target.
class RowWriter {
 public:
  RowWriter(const Frame& target, const Rectangle& region)
      : target_(target),
        format_(info(target.format)),
        left_(region.left),
        width_(region.size.width),
        is_packed_422_(format_.planes == 1 && format_.components[1].shift_x == 1),
        pairs_(is_packed_422_ ? 1 : 0, width_ + 1) {}

  void write(int plane, int64_t y, const ComponentRows& rows, int worker) {
    if (is_packed_422_) return write_packed_422(y, rows, worker);
    ComponentRows ordered{};
    Component grid;
    for (int index = 0; index < format_.count; ++index) {
      if (format_.components[index].plane != plane) continue;
      grid = format_.components[index];
      ordered[grid.offset] = rows[index];
    }
    const int64_t first = left_ >> grid.shift_x;
    const int64_t count = ((left_ + width_ - 1) >> grid.shift_x) - first + 1;
    uint8_t* to = target_.row(plane, y) + first * grid.step;
    if (grid.step > 1) return kernels_.merge(ordered.data(), grid.step, count, to);
    if (to != ordered[0]) std::memcpy(to, ordered[0], count);
  }

 private:
  void write_packed_422(int64_t y, const ComponentRows& rows, int worker) {
    const int luma_offset = format_.components[0].offset;
    const bool u_is_first = format_.components[1].offset < 2;
    const uint8_t* chroma[] = {rows[u_is_first ? 1 : 2], rows[u_is_first ? 2 : 1]};
    uint8_t* pairs = pairs_.row(worker, 0);
    kernels_.merge(chroma, 2, (width_ + 1) / 2, pairs);
    const uint8_t* both[] = {luma_offset == 0 ? rows[0] : pairs, luma_offset == 0 ? pairs : rows[0]};
    uint8_t* to = target_.row(0, y) + 2 * left_;
    kernels_.merge(both, 2, width_, to);
    if (width_ % 2 == 0) return;
    to[2 * width_ + luma_offset] = rows[0][width_ - 1];
    to[2 * width_ + 1 - luma_offset] = pairs[width_];
  }

  const kernels::RowKernels& kernels_ = kernels::row_kernels(default_isa());
  const Frame& target_;
  const FormatInfo& format_;
  int64_t left_;
  int64_t width_;
  bool is_packed_422_;
  WorkerRows pairs_;
};

bool starts_on_a_sample(const Rectangle& region, PixelFormat format) {
  const Component& chroma = info(format).components[1];
  return (region.left & chroma.shift_x) == 0 && (region.top & chroma.shift_y) == 0;
}

void copy(const Frame& source, const Rectangle& from, const Frame& target, const Rectangle& to) {
  for (int plane = 0; plane < info(source.format).planes; ++plane) {
    const Size size = plane_size(source.format, plane, from.size);
    const Size source_corner = plane_size(source.format, plane, {from.left, from.top});
    const Size target_corner = plane_size(source.format, plane, {to.left, to.top});
    for_each_row(size.height, (size.width + 7) / 8, [&](int64_t y, int) {
      std::memmove(target.row(plane, target_corner.height + y) + target_corner.width,
                   source.row(plane, source_corner.height + y) + source_corner.width, size.width);
    });
  }
}

}  // namespace

void check_target_region(const Frame& target, const Rectangle& region, std::string_view what) {
  check_region(region, target.size, what);
  const FormatInfo& format = info(target.format);
  const int64_t end = region.left + region.size.width;
  require(format.planes > 1 || format.components[1].shift_x == 0 ||
              (region.left % 2 == 0 && (end % 2 == 0 || end == target.size.width)),
          "{} must start and end on whole pairs of {} pixels, but it has columns {} to {}", what, format.name,
          region.left, end - 1);
}

void convert(const Frame& source, const Rectangle& from, const Frame& target, const Rectangle& to,
             Interpolation interpolation) {
  check_region(from, source.size, "the source region");
  check_target_region(target, to, "the target region");
  if (from.size == to.size) {
    if (source.format == target.format && !needs_mixing(source, target) && starts_on_a_sample(from, source.format) &&
        starts_on_a_sample(to, target.format)) {
      return copy(source, from, target, to);
    }
    interpolation = Interpolation::bilinear;  // which then only averages the chroma that pixels come to share
  }

  const Axis across{from.left, from.size.width, to.left, to.size.width};
  const Axis down{from.top, from.size.height, to.top, to.size.height};
  const FormatInfo& format = info(target.format);
  const int shift = format.components[1].shift_y;
  const bool shares_chroma = format.components[1].shift_x + shift > 0;
  RowMaker full(source, target, across, down, interpolation, {0, shares_chroma ? 1 : format.count});
  std::optional<RowMaker> shared;
  if (shares_chroma) shared.emplace(source, target, across, down, interpolation, ComponentRange{1, 3});
  RowWriter writer(target, to);

  // A band is a row of chroma and the one or two rows of luma that share it.
  const int64_t bottom = to.top + to.size.height;
  const int64_t first_band = to.top >> shift;
  const int64_t bands = ((bottom - 1) >> shift) - first_band + 1;
  for_each_row(bands, (to.size.width + from.size.width / 4) << shift, [&](int64_t index, int worker) {
    const int64_t band = first_band + index;
    ComponentRows rows{};
    if (shared) shared->make(index, worker, rows);
    for (int64_t y = std::max(to.top, band << shift); y < std::min(bottom, (band + 1) << shift); ++y) {
      full.make(y - to.top, worker, rows);
      writer.write(0, y, rows, worker);
    }
    for (int plane = 1; plane < format.planes; ++plane) writer.write(plane, band, rows, worker);
  });
}

}  // namespace jumar::media
