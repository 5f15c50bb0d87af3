// Encoding JPEG through libjpeg-turbo, from planes of YUV.
#include <cstdio>  // jpeglib.h needs FILE
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include <utility>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "media/border.h"
#include "media/codecs.h"
#include "media/convert.h"
#include "media/encode.h"

namespace jumar::media {
namespace {

PixelFormat stored_format(PixelFormat source) {
  const Component& chroma = info(source).components[1];
  if (source == PixelFormat::grey) return source;
  if (info(source).is_rgb) return PixelFormat::i420;
  if (chroma.shift_x == 1) return chroma.shift_y == 1 ? PixelFormat::i420 : PixelFormat::i422;
  return chroma.shift_y == 1 ? PixelFormat::i440 : PixelFormat::i444;
}

// libjpeg reads whole blocks of every component.
Size in_whole_blocks(Size size) { return {round_up(size.width, 2 * DCTSIZE), round_up(size.height, 2 * DCTSIZE)}; }

class JpegEncoder {
 public:
  explicit JpegEncoder(std::span<std::byte> buffer) : buffer_(buffer) {
    state_.err = jpeg_std_error(&errors_);
    state_.client_data = this;
    errors_.error_exit = [](j_common_ptr state) {
      std::longjmp(static_cast<JpegEncoder*>(state->client_data)->jump_, 1);
    };
    destination_.next_output_byte = reinterpret_cast<JOCTET*>(buffer.data());
    destination_.free_in_buffer = buffer.size();
    destination_.init_destination = destination_.term_destination = [](j_compress_ptr) {};
    // libjpeg asks for more room as soon as the last byte is used. One spare byte tells a full buffer from a short one.
    destination_.empty_output_buffer = [](j_compress_ptr state) -> boolean {
      auto& self = *static_cast<JpegEncoder*>(state->client_data);
      if (std::exchange(self.is_full_, true)) ERREXIT(state, JERR_BUFFER_SIZE);
      self.destination_.next_output_byte = &self.spare_;
      self.destination_.free_in_buffer = 1;
      return TRUE;
    };
  }
  ~JpegEncoder() { jpeg_destroy_compress(&state_); }
  JpegEncoder(const JpegEncoder&) = delete;
  JpegEncoder& operator=(const JpegEncoder&) = delete;

  int64_t encode(const Frame& padded, Size size, int quality) {
    if (completes(jump_, [&] { write(padded, size, quality); })) {
      return static_cast<int64_t>(buffer_.size() - (is_full_ ? 0 : destination_.free_in_buffer));
    }
    require(errors_.msg_code != JERR_BUFFER_SIZE, "the JPEG does not fit the buffer of {} bytes", buffer_.size());
    char message[JMSG_LENGTH_MAX];
    errors_.format_message(reinterpret_cast<j_common_ptr>(&state_), message);
    fail(errors_.msg_code == JERR_OUT_OF_MEMORY ? ErrorKind::out_of_memory : ErrorKind::unsupported,
         "the JPEG cannot be encoded: {}", message);
  }

 private:
  void write(const Frame& padded, Size size, int quality) {
    const FormatInfo& format = info(padded.format);
    jpeg_create_compress(&state_);
    state_.dest = &destination_;
    state_.image_width = size.width;
    state_.image_height = size.height;
    state_.input_components = format.count;
    state_.in_color_space = format.count == 1 ? JCS_GRAYSCALE : JCS_YCbCr;
    jpeg_set_defaults(&state_);
    jpeg_set_quality(&state_, quality, TRUE);
    state_.raw_data_in = TRUE;
    state_.comp_info[0].h_samp_factor = 1 << format.components[1].shift_x;
    state_.comp_info[0].v_samp_factor = 1 << format.components[1].shift_y;
    jpeg_start_compress(&state_, TRUE);

    JSAMPROW rows[3][2 * DCTSIZE];
    JSAMPARRAY planes[] = {rows[0], rows[1], rows[2]};
    for (int64_t strip = 0; strip < state_.total_iMCU_rows; ++strip) {
      for (int plane = 0; plane < format.count; ++plane) {
        const int64_t count = state_.comp_info[plane].v_samp_factor * DCTSIZE;
        for (int64_t y = 0; y < count; ++y) rows[plane][y] = padded.row(plane, strip * count + y);
      }
      jpeg_write_raw_data(&state_, planes, state_.max_v_samp_factor * DCTSIZE);
    }
    jpeg_finish_compress(&state_);
  }

  std::span<std::byte> buffer_;
  jpeg_compress_struct state_{};
  jpeg_error_mgr errors_{};
  jpeg_destination_mgr destination_{};
  std::jmp_buf jump_{};
  JOCTET spare_ = 0;
  bool is_full_ = false;
};

}  // namespace

int64_t jpeg_size_bound(PixelFormat format, Size size) {
  // libjpeg-turbo's own bound: two bytes for a sample, and the headers.
  constexpr int64_t kHeaderBytes = 2048;
  check_size(size);
  const PixelFormat stored = stored_format(format);
  return 2 * frame_bytes(stored, tight_strides(stored, in_whole_blocks(size))) + kHeaderBytes;
}

int64_t encode_jpeg(const Frame& frame, int quality, std::span<std::byte> buffer) {
  require(quality >= 0 && quality <= 100, "the JPEG quality is {}, but must be from 0 to 100", quality);
  require(!buffer.empty(), "the JPEG does not fit the buffer of 0 bytes");
  const FrameBuffer padded(stored_format(frame.format), in_whole_blocks(frame.size));
  convert(frame, frame.whole(), padded.frame(), frame.whole());
  fill_border(padded.frame(), frame.whole(), {BorderKind::replicate});
  return JpegEncoder(buffer).encode(padded.frame(), frame.size, quality);
}

std::vector<std::byte> encode_jpeg(const Frame& frame, int quality) {
  const size_t bound = jpeg_size_bound(frame.format, frame.size);
  const std::shared_ptr<std::byte> buffer = allocate(bound);
  return {buffer.get(), buffer.get() + encode_jpeg(frame, quality, {buffer.get(), bound})};
}

}  // namespace jumar::media
