// JPEG through libjpeg-turbo.
#include <cstdio>  // jpeglib.h needs FILE
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <vector>

#include "media/codecs.h"
#include "media/orientation.h"

namespace jumar::media {
namespace {

// Encoders write about ten. Each scan walks the whole picture, so thousands of empty ones would take minutes.
constexpr int kMaxScans = 256;

// Adobe's CMYK is stored inverted, and all others follow it.
void cmyk_to_rgb(const uint8_t* cmyk, uint8_t* rgb, int64_t width) {
  for (int64_t x = 0; x < width; ++x, cmyk += 4, rgb += 3) {
    for (int channel = 0; channel < 3; ++channel) rgb[channel] = (cmyk[channel] * cmyk[3] + 127) / 255;
  }
}

class JpegDecoder {
 public:
  JpegDecoder() {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = stop;
    errors_.emit_message = stop_if_damaged;
    progress_.progress_monitor = limit_scans;
  }
  ~JpegDecoder() { jpeg_destroy_decompress(&state_); }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;

  Picture decode(std::span<const std::byte> bytes) {
    call([&] {
      jpeg_create_decompress(&state_);
      state_.progress = &progress_;
      jpeg_mem_src(&state_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_save_markers(&state_, JPEG_APP0 + 1, 0xffff);
      jpeg_read_header(&state_, TRUE);
    });
    Picture picture({state_.image_width, state_.image_height});
    const bool is_cmyk = state_.num_components == 4;
    state_.out_color_space = is_cmyk ? JCS_CMYK : JCS_RGB;
    std::vector<uint8_t> cmyk(is_cmyk ? 4 * picture.width() : 0);
    call([&] {
      jpeg_start_decompress(&state_);
      for (int64_t y = 0; y < picture.height(); ++y) {
        JSAMPROW row = is_cmyk ? cmyk.data() : picture.row(y);
        jpeg_read_scanlines(&state_, &row, 1);
        if (is_cmyk) cmyk_to_rgb(row, picture.row(y), picture.width());
      }
    });
    return upright(picture, exif());
  }

 private:
  static JpegDecoder& owner(j_common_ptr state) { return *static_cast<JpegDecoder*>(state->client_data); }

  [[noreturn]] static void stop(j_common_ptr state) { std::longjmp(owner(state).jump_, 1); }

  // libjpeg only warns about lost data, and makes the rest of the picture up. Its other warnings are about sloppy
  // writers, whose pictures are whole.
  static void stop_if_damaged(j_common_ptr state, int level) {
    const int code = state->err->msg_code;
    const bool harmless = code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_ADOBE_XFORM ||
                          code == JWRN_NOT_SEQUENTIAL;
    if (level < 0 && !harmless) stop(state);
  }

  static void limit_scans(j_common_ptr state) {
    if (owner(state).state_.input_scan_number > kMaxScans) stop(state);
  }

  void call(FunctionRef<void()> calls) {
    if (completes(jump_, calls)) return;
    if (state_.input_scan_number > kMaxScans) fail(ErrorKind::unsupported, "the JPEG has over {} scans", kMaxScans);
    if (errors_.msg_code == JWRN_JPEG_EOF) fail(ErrorKind::damaged, "the JPEG is cut short");
    char message[JMSG_LENGTH_MAX];
    errors_.format_message(reinterpret_cast<j_common_ptr>(&state_), message);
    fail(errors_.msg_code == JERR_OUT_OF_MEMORY ? ErrorKind::out_of_memory : ErrorKind::damaged,
         "the JPEG cannot be decoded: {}", message);
  }

  std::span<const uint8_t> exif() const {
    constexpr std::string_view kSignature("Exif\0\0", 6);
    for (jpeg_saved_marker_ptr marker = state_.marker_list; marker != nullptr; marker = marker->next) {
      if (std::string_view(reinterpret_cast<const char*>(marker->data), marker->data_length).starts_with(kSignature)) {
        return std::span(marker->data, marker->data_length).subspan(kSignature.size());
      }
    }
    return {};
  }

  jpeg_decompress_struct state_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  std::jmp_buf jump_{};
};

}  // namespace

Picture decode_jpeg(std::span<const std::byte> bytes) { return JpegDecoder().decode(bytes); }

}  // namespace jumar::media
