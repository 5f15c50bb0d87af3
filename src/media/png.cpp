// Decoding PNG through libpng.
#include <png.h>

#include <cstdio>
#include <cstring>

#include "media/codecs.h"
#include "media/orientation.h"

namespace jumar::media {
namespace {

// The chunk may follow the pixels, where libpng would find it too late to give the upright size.
std::span<const uint8_t> exif_in(std::span<const std::byte> bytes) {
  constexpr size_t kSignatureBytes = 8;
  constexpr size_t kFramingBytes = 12;  // length, type and checksum
  const auto* file = reinterpret_cast<const uint8_t*>(bytes.data());
  for (size_t at = kSignatureBytes; at + kFramingBytes <= bytes.size();) {
    const size_t length = png_get_uint_32(file + at);
    if (length > bytes.size() - at - kFramingBytes || std::memcmp(file + at + 4, "IEND", 4) == 0) break;
    if (std::memcmp(file + at + 4, "eXIf", 4) == 0) return {file + at + 8, length};
    at += kFramingBytes + length;
  }
  return {};
}

class PngDecoder {
 public:
  explicit PngDecoder(std::span<const std::byte> bytes) : rest_(bytes), orientation_(orientation_in(exif_in(bytes))) {}
  ~PngDecoder() { png_destroy_read_struct(&state_, &info_, nullptr); }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;

  PictureHeader open() {
    call([&] {
      state_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, stop, [](png_structp, png_const_charp) {});
      info_ = png_create_info_struct(state_);
    });
    if (info_ == nullptr) fail(ErrorKind::out_of_memory, "no memory for the PNG decoder");
    call([&] {
      png_set_read_fn(state_, this, read);
      // Skips every optional chunk, so that compressed text and profiles cost nothing.
      png_set_keep_unknown_chunks(state_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_read_info(state_, info_);
    });
    const Size size{png_get_image_width(state_, info_), png_get_image_height(state_, info_)};
    check_size(size);
    const bool has_alpha = (png_get_color_type(state_, info_) & PNG_COLOR_MASK_ALPHA) != 0 ||
                           png_get_valid(state_, info_, PNG_INFO_tRNS) != 0;
    return {orientation_.turned(size), has_alpha ? 4 : 3, has_alpha ? PixelFormat::rgba : PixelFormat::rgb};
  }

  void decode(const Frame& target) {
    const PixelFormat format = info(target.format).count == 4 ? PixelFormat::rgba : PixelFormat::rgb;
    if (orientation_.is_upright() && target.format == format) return read_rows(target);
    const FrameBuffer stored(format, orientation_.turned(target.size));
    read_rows(stored.frame());
    turn_upright(stored.frame(), orientation_, target);
  }

 private:
  void read_rows(const Frame& frame) {
    call([&] {
      png_set_expand(state_);
      png_set_strip_16(state_);
      png_set_gray_to_rgb(state_);
      if (frame.format == PixelFormat::rgba) {
        png_set_add_alpha(state_, 255, PNG_FILLER_AFTER);
      } else {
        png_set_strip_alpha(state_);
      }
      const int passes = png_set_interlace_handling(state_);
      png_read_update_info(state_, info_);
      for (int pass = 0; pass < passes; ++pass) {
        for (int64_t y = 0; y < frame.size.height; ++y) png_read_row(state_, frame.row(0, y), nullptr);
      }
      png_read_end(state_, info_);
    });
  }

  [[noreturn]] static void stop(png_structp state, png_const_charp message) {
    auto& self = *static_cast<PngDecoder*>(png_get_error_ptr(state));
    std::snprintf(self.message_, sizeof self.message_, "%s", message);
    std::longjmp(self.jump_, 1);
  }

  static void read(png_structp state, png_bytep target, size_t count) {
    auto& self = *static_cast<PngDecoder*>(png_get_io_ptr(state));
    if (count > self.rest_.size()) stop(state, "it is cut short");
    std::memcpy(target, self.rest_.data(), count);
    self.rest_ = self.rest_.subspan(count);
  }

  void call(FunctionRef<void()> calls) {
    if (!completes(jump_, calls)) fail(ErrorKind::damaged, "the PNG cannot be decoded: {}", message_);
  }

  std::span<const std::byte> rest_;
  Orientation orientation_;
  png_structp state_ = nullptr;
  png_infop info_ = nullptr;
  std::jmp_buf jump_{};
  char message_[128] = {};
};

}  // namespace

PictureHeader read_png_header(std::span<const std::byte> bytes) { return PngDecoder(bytes).open(); }

void decode_png(std::span<const std::byte> bytes, const Frame& target) {
  PngDecoder decoder(bytes);
  check_decoded_size(decoder.open().size, target);
  decoder.decode(target);
}

}  // namespace jumar::media
