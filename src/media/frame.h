// Pictures in the layouts that cameras, codecs and chips use. A Frame points at pixels that something else owns.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "media/picture.h"

namespace jumar::media {

// Every sample is a byte. Packed formats are named in the order of their bytes.
enum class PixelFormat : uint8_t {
  grey,
  // A plane of luma, and one of chroma pairs: U first, and then the same with V first.
  nv12,
  nv21,
  nv16,  // 4:2:2
  nv61,
  nv24,  // 4:4:4
  nv42,
  uv440,
  vu440,
  // Three planes: Y, U and V.
  i420,
  i422,
  i440,
  i444,
  // One plane.
  yuyv,
  uyvy,
  yvyu,
  vyuy,
  yuv,
  rgb,
  bgr,
  argb,
  abgr,
  rgba,
  bgra,
};

// What a frame's YUV means. JPEG's is bt601_full; most video is limited, with luma from 16 to 235. In the order of
// acldvppCscMatrix.
enum class ColourSpace : uint8_t { bt601_full, bt601_limited, bt709_full, bt709_limited, bt2020_full, bt2020_limited };

// Where a format keeps one of Y, U, V or of R, G, B, A.
struct Component {
  uint8_t plane = 0;
  uint8_t offset = 0;   // bytes from the start of a row to its first sample
  uint8_t step = 1;     // bytes from one sample to the next
  uint8_t shift_x = 0;  // 1 if two columns share a sample
  uint8_t shift_y = 0;
};

struct FormatInfo {
  std::string_view name;
  bool is_rgb;
  int planes;
  int count;                            // of components
  std::array<Component, 4> components;  // Y, U, V or R, G, B, A
};

const FormatInfo& info(PixelFormat format);
// The bytes in a row of a plane and its number of rows, without padding.
Size plane_size(PixelFormat format, int plane, Size size);

struct Plane {
  uint8_t* data = nullptr;
  int64_t stride = 0;  // bytes from a row to the next
};

// A frame that is a source is only read. Sizes may be odd: the last chroma sample then covers one pixel.
struct Frame {
  PixelFormat format = PixelFormat::rgb;
  Size size;
  std::array<Plane, 3> planes;
  ColourSpace colours = ColourSpace::bt601_full;  // of no account for RGB

  uint8_t* row(int plane, int64_t y) const { return planes[plane].data + y * planes[plane].stride; }
  Rectangle whole() const { return {0, 0, size}; }
};

// The room that the first plane takes when all planes lie in one buffer. The others follow it, in proportion.
struct Strides {
  int64_t row_bytes = 0;
  int64_t rows = 0;
};

// The least strides that hold a picture.
Strides tight_strides(PixelFormat format, Size size);
int64_t frame_bytes(PixelFormat format, Strides strides);
// Fails on an empty or huge size, on strides that are too small for it, and on a buffer that is too short.
Frame frame_in(std::span<const std::byte> buffer, PixelFormat format, Size size, Strides strides);
Frame frame_of(const Picture& picture);

// Fails unless `region` has pixels and lies inside `size`. `what` names it.
void check_region(const Rectangle& region, Size size, std::string_view what);

// A frame with uninitialised pixels of its own, which copies share.
class FrameBuffer {
 public:
  FrameBuffer(PixelFormat format, Size size, ColourSpace colours = ColourSpace::bt601_full);
  const Frame& frame() const { return frame_; }
  // Keeps the top left corner.
  void shrink(Size size) { frame_.size = size; }

 private:
  std::shared_ptr<std::byte> memory_;
  Frame frame_;
};

}  // namespace jumar::media
