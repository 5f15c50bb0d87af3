// FFmpeg flags an H.264 picture that it had to patch up, but not an H.265 one: it decodes a cut slice to the picture's
// end from made-up zeros, and leaves out a lost one. Two tricks bring both to light.
//
// - Bytes of 0xFF follow the last slice. A whole slice ends before them. In a cut one they soon drive the arithmetic
//   decoder to the top of its range, where it reads "end of slice" and stops.
// - A new picture gets a mark in every row of blocks, at the right edge. One that is still there was never decoded.
#include "media/video/ffmpeg/checked_decoder.h"

extern "C" {
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>
}

#include <algorithm>
#include <cstring>
#include <optional>

#include "media/video/ffmpeg/annex_b.h"

namespace jumar::media::ffmpeg {
namespace {

// More than the largest block reads: 64x64 pixels of 4:2:0 with the longest code for every coefficient.
constexpr int kStopperBytes = 64 << 10;

// It differs from picture to picture, so that one which copies from a damaged picture does not inherit it.
uint64_t mark_of(const AVFrame& frame) { return reinterpret_cast<uintptr_t>(frame.opaque) * 0x9E3779B97F4A7C15; }

// The smallest block is 8x8, and the deblocking filter leaves its fifth row alone.
template <typename Visit>
void for_each_mark(const AVFrame& frame, const Visit& visit) {
  const int row_bytes = frame.width * av_pix_fmt_desc_get(static_cast<AVPixelFormat>(frame.format))->comp[0].step;
  for (int64_t y = 4; y < frame.height; y += 8) visit(frame.data[0] + y * frame.linesize[0] + row_bytes - 8);
}

bool is_damaged(const AVFrame& frame, bool is_marked) {
  bool damaged = frame.decode_error_flags != 0 || (frame.flags & AV_FRAME_FLAG_CORRUPT) != 0;
  if (is_marked) {
    const uint64_t mark = mark_of(frame);
    for_each_mark(frame, [&](const uint8_t* place) { damaged |= std::memcmp(place, &mark, sizeof mark) == 0; });
  }
  return damaged;
}

std::optional<PixelFormat> format_of(const AVFrame& frame) {
  switch (frame.format) {
    case AV_PIX_FMT_YUV420P:
    case AV_PIX_FMT_YUVJ420P:
      return PixelFormat::i420;
    case AV_PIX_FMT_YUV422P:
    case AV_PIX_FMT_YUVJ422P:
      return PixelFormat::i422;
    case AV_PIX_FMT_YUV444P:
    case AV_PIX_FMT_YUVJ444P:
      return PixelFormat::i444;
    default:
      return std::nullopt;
  }
}

// A stream that does not say is BT.601 with limited range, as FFmpeg takes it.
ColourSpace colours_of(const AVFrame& frame) {
  const bool full = frame.color_range == AVCOL_RANGE_JPEG;
  switch (frame.colorspace) {
    case AVCOL_SPC_BT709:
      return full ? ColourSpace::bt709_full : ColourSpace::bt709_limited;
    case AVCOL_SPC_BT2020_NCL:
    case AVCOL_SPC_BT2020_CL:
      return full ? ColourSpace::bt2020_full : ColourSpace::bt2020_limited;
    default:
      return full ? ColourSpace::bt601_full : ColourSpace::bt601_limited;
  }
}

}  // namespace

CheckedDecoder::CheckedDecoder(AVCodecID codec, const AVCodecParameters* parameters, const DecoderSettings& settings)
    : converted_(allocated(av_frame_alloc())) {
  const AVCodec* decoder = avcodec_find_decoder(codec);
  if (decoder == nullptr) fail(ErrorKind::unsupported, "this FFmpeg has no decoder for {}", avcodec_get_name(codec));
  context_ = quiet_context(decoder);
  if (parameters != nullptr)
    check(avcodec_parameters_to_context(context_.get(), parameters), "read the stream's header");
  // In MP4 the units have lengths instead of start codes, and the header starts with its version, 1.
  is_bare_h265_ = codec == AV_CODEC_ID_HEVC && (context_->extradata_size == 0 || context_->extradata[0] == 0);
  context_->opaque = this;
  context_->get_buffer2 = allocate;
  context_->apply_cropping = 0;
  // Threads that take a frame each would delay every picture. Those that take slices turn off H.264's damage report.
  context_->thread_type = FF_THREAD_SLICE;
  context_->thread_count = codec == AV_CODEC_ID_H264 ? 1 : std::min(settings.threads, 16);
  if (codec == AV_CODEC_ID_H264 && !settings.hurries) context_->strict_std_compliance = FF_COMPLIANCE_STRICT;
  // Some decoders of other codecs allocate by themselves.
  if (codec != AV_CODEC_ID_H264 && codec != AV_CODEC_ID_HEVC) context_->max_pixels = kMaxVideoPixels;
  check(avcodec_open2(context_.get(), decoder, nullptr), "start the decoder");
}

CheckedDecoder::~CheckedDecoder() { sws_freeContext(converter_); }

int CheckedDecoder::allocate(AVCodecContext* context, AVFrame* frame, int flags) noexcept {
  auto& self = *static_cast<CheckedDecoder*>(context->opaque);
  if (int64_t{frame->width} * frame->height > kMaxVideoPixels) {
    self.refused_size_ = {context->width, context->height};
    return AVERROR(EINVAL);
  }
  if (self.tag_ != nullptr && av_buffer_replace(&frame->opaque_ref, self.tag_) < 0) return AVERROR(ENOMEM);
  const int status = avcodec_default_get_buffer2(context, frame, flags);
  if (status >= 0 && context->codec_id == AV_CODEC_ID_HEVC) {
    frame->opaque = reinterpret_cast<void*>(++self.pictures_);
    const uint64_t mark = mark_of(*frame);
    for_each_mark(*frame, [&](uint8_t* place) { std::memcpy(place, &mark, sizeof mark); });
  }
  return status;
}

OwnedPacket CheckedDecoder::prepare(const AVPacket& packet) const {
  const bool needs_stopper = is_bare_h265_ && packet.size <= INT_MAX - kStopperBytes &&
                             scan_units({packet.data, static_cast<size_t>(packet.size)}, true).ends_in_slice;
  const int stopper_bytes = needs_stopper ? kStopperBytes : 0;
  OwnedPacket copy(allocated(av_packet_alloc()));
  check(av_new_packet(copy.get(), packet.size + stopper_bytes), "copy the frame");
  check(av_packet_copy_props(copy.get(), &packet), "copy the frame");
  std::fill_n(std::copy_n(packet.data, packet.size, copy->data), stopper_bytes, 0xFF);
  return copy;
}

std::string CheckedDecoder::decode(const AVPacket& packet, AVBufferRef* tag, Receiver receiver) {
  const OwnedPacket prepared = prepare(packet);
  refused_size_ = {};
  tag_ = tag;
  const int sent = avcodec_send_packet(context_.get(), prepared.get());
  tag_ = nullptr;
  const int status = std::min(sent, receive(receiver));
  if (refused_size_.width != 0) {
    return fmt::format("its header claims {}x{} pixels, and the limit is {}", refused_size_.width, refused_size_.height,
                       kMaxVideoPixels);
  }
  if (status == AVERROR_INVALIDDATA) return "it is cut short or damaged, or its parameter sets are missing";
  return status < 0 ? status_text(status) : "";
}

void CheckedDecoder::finish(Receiver receiver) {
  avcodec_send_packet(context_.get(), nullptr);
  receive(receiver);
  avcodec_flush_buffers(context_.get());
}

int CheckedDecoder::receive(Receiver receiver) {
  const OwnedFrame frame(allocated(av_frame_alloc()));
  for (;;) {
    const int status = avcodec_receive_frame(context_.get(), frame.get());
    if (status < 0) return status == AVERROR(EAGAIN) || status == AVERROR_EOF ? 0 : status;
    if (is_damaged(*frame, context_->codec_id == AV_CODEC_ID_HEVC) ||
        av_frame_apply_cropping(frame.get(), AV_FRAME_CROP_UNALIGNED) < 0) {
      receiver(*frame, {.error = "it is cut short or damaged"});
    } else {
      receiver(*frame, {.frame = view(*frame)});
    }
  }
}

// What a Frame cannot describe, such as 10 bits a sample, becomes i420 as in FFmpeg's own command.
Frame CheckedDecoder::view(const AVFrame& frame) {
  const std::optional<PixelFormat> format = format_of(frame);
  Frame result{format.value_or(PixelFormat::i420), {frame.width, frame.height}, {}, colours_of(frame)};
  if (!format) {
    const auto source_format = static_cast<AVPixelFormat>(frame.format);
    converter_ = sws_getCachedContext(converter_, frame.width, frame.height, source_format, frame.width, frame.height,
                                      AV_PIX_FMT_YUV420P, SWS_BICUBIC, nullptr, nullptr, nullptr);
    if (converter_ == nullptr) {
      fail(ErrorKind::unsupported, "FFmpeg cannot convert {} pictures", av_get_pix_fmt_name(source_format));
    }
    if (converted_->width != frame.width || converted_->height != frame.height || converted_->data[0] == nullptr) {
      av_frame_unref(converted_.get());
      converted_->format = AV_PIX_FMT_YUV420P;
      converted_->width = frame.width;
      converted_->height = frame.height;
      check(av_frame_get_buffer(converted_.get(), 0), "convert a picture");
    }
    check(sws_scale(converter_, frame.data, frame.linesize, 0, frame.height, converted_->data, converted_->linesize),
          "convert a picture");
    // From RGB and grey the converter makes limited range. Other YUV keeps its own.
    const AVPixFmtDescriptor& description = *av_pix_fmt_desc_get(source_format);
    if ((description.flags & AV_PIX_FMT_FLAG_RGB) != 0 || description.nb_components < 3) {
      result.colours = ColourSpace::bt601_limited;
    }
  }
  const AVFrame& pixels = format ? frame : *converted_;
  for (int plane = 0; plane < 3; ++plane) result.planes[plane] = {pixels.data[plane], pixels.linesize[plane]};
  return result;
}

}  // namespace jumar::media::ffmpeg
