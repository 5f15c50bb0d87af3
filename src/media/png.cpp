// PNG through libpng.
#include <png.h>

#include <cstdio>
#include <cstring>

#include "media/codecs.h"
#include "media/orientation.h"

namespace jumar::media {
namespace {

class PngDecoder {
 public:
  explicit PngDecoder(std::span<const std::byte> bytes) : rest_(bytes) {}
  ~PngDecoder() { png_destroy_read_struct(&state_, &info_, nullptr); }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;

  Picture decode() {
    call([&] {
      state_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, this, stop, [](png_structp, png_const_charp) {});
      info_ = png_create_info_struct(state_);
    });
    if (info_ == nullptr) fail(ErrorKind::out_of_memory, "no memory for the PNG decoder");
    call([&] {
      png_set_read_fn(state_, this, read);
      // Skips every optional chunk but eXIf, so that compressed text and profiles cost nothing.
      png_set_keep_unknown_chunks(state_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      png_set_keep_unknown_chunks(state_, PNG_HANDLE_CHUNK_AS_DEFAULT, reinterpret_cast<png_const_bytep>("eXIf"), 1);
      png_read_info(state_, info_);
    });
    Picture picture({png_get_image_width(state_, info_), png_get_image_height(state_, info_)});
    png_bytep exif = nullptr;
    png_uint_32 exif_size = 0;
    call([&] {
      png_set_expand(state_);
      png_set_strip_16(state_);
      png_set_strip_alpha(state_);
      png_set_gray_to_rgb(state_);
      const int passes = png_set_interlace_handling(state_);
      png_read_update_info(state_, info_);
      for (int pass = 0; pass < passes; ++pass) {
        for (int64_t y = 0; y < picture.height(); ++y) png_read_row(state_, picture.row(y), nullptr);
      }
      png_read_end(state_, info_);
      png_get_eXIf_1(state_, info_, &exif_size, &exif);
    });
    return upright(picture, {exif, exif_size});
  }

 private:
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
  png_structp state_ = nullptr;
  png_infop info_ = nullptr;
  std::jmp_buf jump_{};
  char message_[128] = {};
};

}  // namespace

Picture decode_png(std::span<const std::byte> bytes) { return PngDecoder(bytes).decode(); }

}  // namespace jumar::media
