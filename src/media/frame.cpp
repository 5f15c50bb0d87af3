#include "media/frame.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/memory.h"

namespace jumar::media {
namespace {

constexpr FormatInfo semi_planar(std::string_view name, uint8_t u, uint8_t shift_x, uint8_t shift_y) {
  return {
      name, false, 2, 3, {{{}, {1, u, 2, shift_x, shift_y}, {1, static_cast<uint8_t>(1 - u), 2, shift_x, shift_y}}}};
}

constexpr FormatInfo planar(std::string_view name, uint8_t shift_x, uint8_t shift_y) {
  return {name, false, 3, 3, {{{}, {1, 0, 1, shift_x, shift_y}, {2, 0, 1, shift_x, shift_y}}}};
}

constexpr FormatInfo packed_422(std::string_view name, uint8_t y, uint8_t u, uint8_t v) {
  return {name, false, 1, 3, {{{0, y, 2}, {0, u, 4, 1}, {0, v, 4, 1}}}};
}

// The name gives the order of the bytes, and `components` their order in the table.
constexpr FormatInfo packed(std::string_view name, std::string_view components) {
  FormatInfo format{name, components[0] == 'R', 1, static_cast<int>(name.size()), {}};
  for (size_t index = 0; index < name.size(); ++index) {
    format.components[index] = {0, static_cast<uint8_t>(name.find(components[index])),
                                static_cast<uint8_t>(name.size())};
  }
  return format;
}

// In the order of PixelFormat.
constexpr FormatInfo kFormats[] = {
    {"grey", false, 1, 1, {}},
    semi_planar("NV12", 0, 1, 1),
    semi_planar("NV21", 1, 1, 1),
    semi_planar("NV16", 0, 1, 0),
    semi_planar("NV61", 1, 1, 0),
    semi_planar("NV24", 0, 0, 0),
    semi_planar("NV42", 1, 0, 0),
    semi_planar("YUV440SP", 0, 0, 1),
    semi_planar("YVU440SP", 1, 0, 1),
    planar("I420", 1, 1),
    planar("I422", 1, 0),
    planar("I440", 0, 1),
    planar("I444", 0, 0),
    packed_422("YUYV", 0, 1, 3),
    packed_422("UYVY", 1, 0, 2),
    packed_422("YVYU", 0, 3, 1),
    packed_422("VYUY", 1, 2, 0),
    packed("YUV", "YUV"),
    packed("RGB", "RGB"),
    packed("BGR", "RGB"),
    packed("ARGB", "RGBA"),
    packed("ABGR", "RGBA"),
    packed("RGBA", "RGBA"),
    packed("BGRA", "RGBA"),
};
static_assert(std::size(kFormats) == static_cast<size_t>(PixelFormat::bgra) + 1);

Strides plane_strides(PixelFormat format, int plane, Strides first) {
  if (plane == 0) return first;
  const Component& chroma = info(format).components[1];
  return {divide_up(first.row_bytes * chroma.step, 1 << chroma.shift_x), divide_up(first.rows, 1 << chroma.shift_y)};
}

}  // namespace

const FormatInfo& info(PixelFormat format) { return kFormats[static_cast<size_t>(format)]; }

Size plane_size(PixelFormat format, int plane, Size size) {
  Size result;
  for (const Component& component : std::span(info(format).components).first(info(format).count)) {
    if (component.plane != plane) continue;
    result.width = std::max(result.width, divide_up(size.width, 1 << component.shift_x) * component.step);
    result.height = divide_up(size.height, 1 << component.shift_y);
  }
  return result;
}

Strides tight_strides(PixelFormat format, Size size) {
  const int64_t width = round_up(size.width, 1 << info(format).components[1].shift_x);
  return {plane_size(format, 0, {width, size.height}).width, size.height};
}

int64_t frame_bytes(PixelFormat format, Strides strides) {
  constexpr int64_t kLargest = int64_t{1} << 30;  // keeps the sum inside 64 bits
  require(strides.row_bytes <= kLargest && strides.rows <= kLargest, "strides of {}x{} are too large",
          strides.row_bytes, strides.rows);
  int64_t bytes = 0;
  for (int plane = 0; plane < info(format).planes; ++plane) {
    const Strides room = plane_strides(format, plane, strides);
    bytes += room.row_bytes * room.rows;
  }
  return bytes;
}

Frame frame_in(std::span<const std::byte> buffer, PixelFormat format, Size size, Strides strides) {
  check_size(size);
  const std::string_view name = info(format).name;
  const Strides least = tight_strides(format, size);
  require(strides.row_bytes >= least.row_bytes, "the width stride is {}, but a row of {} {} pixels takes {} bytes",
          strides.row_bytes, size.width, name, least.row_bytes);
  require(strides.rows >= least.rows, "the height stride is {}, but the height is {}", strides.rows, size.height);
  const int64_t bytes = frame_bytes(format, strides);
  require(std::ssize(buffer) >= bytes, "the buffer has {} bytes, but {}x{} {} with strides of {}x{} takes {}",
          buffer.size(), size.width, size.height, name, strides.row_bytes, strides.rows, bytes);

  Frame frame{format, size};
  auto* next = reinterpret_cast<uint8_t*>(const_cast<std::byte*>(buffer.data()));
  for (int plane = 0; plane < info(format).planes; ++plane) {
    const Strides room = plane_strides(format, plane, strides);
    frame.planes[plane] = {next, room.row_bytes};
    next += room.row_bytes * room.rows;
  }
  return frame;
}

Frame frame_of(const Picture& picture) {
  return {PixelFormat::rgb, picture.size(), {{{const_cast<uint8_t*>(picture.row(0)), picture.row_bytes()}}}};
}

void check_region(const Rectangle& region, Size size, std::string_view what) {
  const auto [width, height] = region.size;
  require(width > 0 && height > 0, "{} is empty", what);
  require(
      region.left >= 0 && region.top >= 0 && region.left <= size.width - width && region.top <= size.height - height,
      "{} ({}x{} at {},{}) reaches outside the {}x{} picture", what, width, height, region.left, region.top, size.width,
      size.height);
}

FrameBuffer::FrameBuffer(PixelFormat format, Size size, ColourSpace colours) {
  check_size(size);
  const Strides strides = tight_strides(format, size);
  const size_t bytes = frame_bytes(format, strides);
  memory_ = allocate(bytes);
  frame_ = frame_in({memory_.get(), bytes}, format, size, strides);
  frame_.colours = colours;
}

}  // namespace jumar::media
