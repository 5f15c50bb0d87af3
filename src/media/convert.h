// Cropping, resizing and changing the format of a frame, in one pass over its rows on the shared thread pool.
//
// YUV becomes RGB with each chroma sample repeated over its pixels, as in OpenCV. Between YUV formats the samples are
// kept, unless the two colour spaces differ. Alpha is carried over, dropped, or set to 255.
#pragma once

#include <cstdint>

#include "media/frame.h"

namespace jumar::media {

enum class Interpolation : uint8_t {
  bilinear,              // OpenCV's INTER_LINEAR: two pixels along each axis, however much the picture shrinks
  nearest,               // OpenCV's INTER_NEAREST
  bilinear_from_corner,  // TensorFlow 1's, which counts positions from a pixel's corner
  antialiased_bilinear,  // Pillow's filters, which widen as the picture shrinks
  antialiased_bicubic,
};

// check_region, and also fails if the region would split a pair of packed 4:2:2 pixels.
void check_target_region(const Frame& target, const Rectangle& region, std::string_view what);

// Fills `to` in the target with `from` in the source, and leaves the rest alone, padding too. Fails if a region is
// outside its frame. The frames must not overlap.
void convert(const Frame& source, const Rectangle& from, const Frame& target, const Rectangle& to,
             Interpolation interpolation = Interpolation::bilinear);

inline void convert(const Frame& source, const Frame& target, Interpolation interpolation = Interpolation::bilinear) {
  convert(source, source.whole(), target, target.whole(), interpolation);
}

}  // namespace jumar::media
