// Decoding JPEG through libjpeg-turbo.
#include <cstdio>  // jpeglib.h needs FILE
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "media/codecs.h"
#include "media/orientation.h"
#include "media/reduced_jpeg.h"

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

  PictureHeader open(std::span<const std::byte> bytes) {
    call([&] {
      jpeg_create_decompress(&state_);
      state_.progress = &progress_;
      jpeg_mem_src(&state_, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
      jpeg_save_markers(&state_, JPEG_APP0 + 1, 0xffff);
      jpeg_read_header(&state_, TRUE);
    });
    check_size(stored_size());
    orientation_ = orientation_in(exif());
    PictureHeader header{.size = orientation_.turned(stored_size()),
                         .components = state_.num_components,
                         .is_411 = shares_chroma(4, 1),
                         .is_baseline = state_.progressive_mode == FALSE && state_.arith_code == FALSE};
    if (const auto format = stored_format()) header.format = orientation_.turned(*format);
    return header;
  }

  void decode(const Frame& target) {
    const std::optional<PixelFormat> format = stored_format();
    if (format && *format != PixelFormat::grey && !info(target.format).is_rgb) return decode_planes(*format, target);
    decode_pixels(target);
  }

  ReducedPicture decode_reduced(Size least) {
    const Size full = stored_size();
    const Size needed = orientation_.turned(least);
    // libjpeg would leave the chroma of 4:1:1 at a quarter of the reduced width, which smears colours.
    int reduction = std::max(state_.max_h_samp_factor, state_.max_v_samp_factor) > 2 ? 1 : DCTSIZE;
    while (reduction > 1 && (full.width < needed.width * reduction || full.height < needed.height * reduction)) {
      reduction /= 2;
    }
    const Size size{divide_up(full.width, reduction), divide_up(full.height, reduction)};
    const auto extent = [&](int64_t pixels, bool is_reversed) {
      const double length = static_cast<double>(pixels) / reduction;
      return ReducedPicture::Extent{is_reversed ? std::ceil(length) - length : 0, length};
    };
    ReducedPicture result{decode_at(reduction, size), extent(full.width, orientation_.reverses_columns),
                          extent(full.height, orientation_.reverses_rows)};
    if (orientation_.swaps_axes) std::swap(result.across, result.down);
    return result;
  }

 private:
  Size stored_size() const { return {state_.image_width, state_.image_height}; }
  PixelFormat pixel_format() const { return state_.num_components == 1 ? PixelFormat::grey : PixelFormat::rgb; }

  // Whether it is YUV with one chroma sample for that many columns and rows.
  bool shares_chroma(int columns, int rows) const {
    if (state_.jpeg_color_space != JCS_YCbCr || state_.num_components != 3) return false;
    const jpeg_component_info* components = state_.comp_info;
    const auto is_shared = [&](const jpeg_component_info& chroma) {
      return components[0].h_samp_factor == columns * chroma.h_samp_factor &&
             components[0].v_samp_factor == rows * chroma.v_samp_factor;
    };
    return is_shared(components[1]) && is_shared(components[2]);
  }

  std::optional<PixelFormat> stored_format() const {
    if (state_.num_components == 1) return PixelFormat::grey;
    for (const PixelFormat format : {PixelFormat::i420, PixelFormat::i422, PixelFormat::i440, PixelFormat::i444}) {
      const Component& chroma = info(format).components[1];
      if (shares_chroma(1 << chroma.shift_x, 1 << chroma.shift_y)) return format;
    }
    return std::nullopt;
  }

  FrameBuffer decode_at(int reduction, Size size) {
    const std::optional<PixelFormat> format = stored_format();
    if (auto stored = format && reduction > 1 ? decode_reduced_scan(state_, *format, reduction) : std::nullopt) {
      stored->shrink(size);
      if (orientation_.is_upright()) return *stored;
      FrameBuffer upright(*format == PixelFormat::grey ? *format : PixelFormat::i444, orientation_.turned(size));
      turn_upright(stored->frame(), orientation_, upright.frame());
      return upright;
    }
    state_.scale_num = 1;
    state_.scale_denom = reduction;
    FrameBuffer upright(pixel_format(), orientation_.turned(size));
    decode_pixels(upright.frame());
    return upright;
  }

  // With libjpeg's own upsampling and colour conversion, which are Pillow's.
  void decode_pixels(const Frame& target) {
    const PixelFormat format = pixel_format();
    if (orientation_.is_upright() && target.format == format && target.colours == ColourSpace::bt601_full) {
      return read_rows(target);
    }
    const FrameBuffer stored(format, orientation_.turned(target.size));
    read_rows(stored.frame());
    turn_upright(stored.frame(), orientation_, target);
  }

  void read_rows(const Frame& frame) {
    const bool is_cmyk = state_.num_components == 4;
    state_.out_color_space = is_cmyk ? JCS_CMYK : frame.format == PixelFormat::grey ? JCS_GRAYSCALE : JCS_RGB;
    std::vector<uint8_t> cmyk(is_cmyk ? 4 * frame.size.width : 0);
    call([&] {
      jpeg_start_decompress(&state_);
      for (int64_t y = 0; y < frame.size.height; ++y) {
        JSAMPROW row = is_cmyk ? cmyk.data() : frame.row(0, y);
        jpeg_read_scanlines(&state_, &row, 1);
        if (is_cmyk) cmyk_to_rgb(row, frame.row(0, y), frame.size.width);
      }
    });
  }

  // libjpeg writes whole blocks. Luma goes straight to the target where they fit it.
  void decode_planes(PixelFormat format, const Frame& target) {
    const Size size = stored_size();
    const bool luma_fits = orientation_.is_upright() && info(target.format).components[0].step == 1 &&
                           target.colours == ColourSpace::bt601_full && size.width % DCTSIZE == 0;
    Frame stored{format, size};
    std::array<std::shared_ptr<std::byte>, 3> memory;
    if (luma_fits) stored.planes[0] = target.planes[0];
    for (int plane = luma_fits ? 1 : 0; plane < 3; ++plane) {
      const Size room = plane_size(format, plane, size);
      const int64_t stride = round_up(room.width, DCTSIZE);
      memory[plane] = allocate(stride * room.height);
      stored.planes[plane] = {reinterpret_cast<uint8_t*>(memory[plane].get()), stride};
    }
    std::vector<uint8_t> below_the_picture(round_up(size.width, DCTSIZE));

    call([&] {
      state_.raw_data_out = TRUE;
      jpeg_start_decompress(&state_);
      JSAMPROW rows[3][MAX_SAMP_FACTOR * DCTSIZE];
      JSAMPARRAY planes[] = {rows[0], rows[1], rows[2]};
      for (int64_t strip = 0; strip < state_.total_iMCU_rows; ++strip) {
        for (int plane = 0; plane < 3; ++plane) {
          const int64_t count = state_.comp_info[plane].v_samp_factor * DCTSIZE;
          for (int64_t y = strip * count, end = plane_size(format, plane, size).height; y < (strip + 1) * count; ++y) {
            rows[plane][y - strip * count] = y < end ? stored.row(plane, y) : below_the_picture.data();
          }
        }
        jpeg_read_raw_data(&state_, planes, state_.max_v_samp_factor * DCTSIZE);
      }
    });
    turn_upright(stored, orientation_, target);
  }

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
  Orientation orientation_;
};

}  // namespace

PictureHeader read_jpeg_header(std::span<const std::byte> bytes) { return JpegDecoder().open(bytes); }

void decode_jpeg(std::span<const std::byte> bytes, const Frame& target) {
  JpegDecoder decoder;
  check_decoded_size(decoder.open(bytes).size, target);
  decoder.decode(target);
}

ReducedPicture decode_reduced_jpeg(std::span<const std::byte> bytes, Size least) {
  JpegDecoder decoder;
  decoder.open(bytes);
  return decoder.decode_reduced(least);
}

}  // namespace jumar::media
