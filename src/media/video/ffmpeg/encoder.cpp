// x264 and x265, set up to answer each picture at once as the chip's encoder does.
#include <algorithm>

#include "media/video/ffmpeg/ffmpeg.h"

namespace jumar::media::ffmpeg {
namespace {

const char* profile_of(VideoCodec codec) {
  return codec == VideoCodec::h264_baseline ? "baseline" : codec == VideoCodec::h264_high ? "high" : "main";
}

class Encoder final : public VideoEncoder {
 public:
  explicit Encoder(const EncoderSettings& settings) {
    const bool is_h265 = settings.codec == VideoCodec::h265;
    const char* name = is_h265 ? "libx265" : "libx264";
    const AVCodec* encoder = avcodec_find_encoder_by_name(name);
    if (encoder == nullptr) fail(ErrorKind::unsupported, "this FFmpeg was built without the encoder {}", name);
    context_ = quiet_context(encoder);
    context_->width = static_cast<int>(settings.size.width);
    context_->height = static_cast<int>(settings.size.height);
    context_->pix_fmt = AV_PIX_FMT_YUV420P;
    context_->time_base = {1, settings.frame_rate};
    context_->framerate = {settings.frame_rate, 1};
    context_->gop_size = settings.key_frame_interval;
    context_->thread_type = FF_THREAD_SLICE;
    context_->thread_count = is_h265 ? 1 : settings.threads;  // for x265 this counts frames in flight
    if (settings.max_bit_rate != 0) {
      context_->rc_max_rate = settings.max_bit_rate;
      context_->rc_buffer_size = static_cast<int>(std::min<int64_t>(settings.max_bit_rate, INT_MAX));  // a second's
      if (settings.constant_bit_rate) context_->bit_rate = settings.max_bit_rate;
    }
    set("preset", is_h265 ? "superfast" : "veryfast");
    set("tune", "zerolatency");
    set("profile", profile_of(settings.codec));
    set("forced-idr", "1");
    if (is_h265) {
      set("x265-params", fmt::format("log-level=none:info=0:scenecut=0:open-gop=0:pools={}", settings.threads));
    } else {
      set("x264-params", "scenecut=0");
    }
    check(avcodec_open2(context_.get(), encoder, nullptr),
          fmt::format("encode {}x{} pictures with {}", context_->width, context_->height, name));
  }

  std::span<const std::byte> encode(const Frame& picture, bool as_key_frame) override {
    const OwnedFrame frame(allocated(av_frame_alloc()));
    frame->format = context_->pix_fmt;
    frame->width = context_->width;
    frame->height = context_->height;
    frame->pts = pictures_++;
    frame->pict_type = as_key_frame ? AV_PICTURE_TYPE_I : AV_PICTURE_TYPE_NONE;
    for (int plane = 0; plane < 3; ++plane) {
      frame->data[plane] = picture.planes[plane].data;
      frame->linesize[plane] = static_cast<int>(picture.planes[plane].stride);
    }
    check(avcodec_send_frame(context_.get(), frame.get()), "encode the picture", ErrorKind::internal);
    check(avcodec_receive_packet(context_.get(), packet_.get()), "encode the picture", ErrorKind::internal);
    return std::as_bytes(std::span(packet_->data, packet_->size));
  }

 private:
  void set(const char* option, const std::string& value) {
    check(av_opt_set(context_->priv_data, option, value.c_str(), 0), fmt::format("set the encoder's {}", option),
          ErrorKind::unsupported);
  }

  CodecContext context_;
  OwnedPacket packet_{allocated(av_packet_alloc())};
  int64_t pictures_ = 0;
};

}  // namespace

std::unique_ptr<VideoEncoder> make_encoder(const EncoderSettings& settings) {
  return std::make_unique<Encoder>(settings);
}

}  // namespace jumar::media::ffmpeg
