// An FFmpeg decoder that never passes a damaged picture for a good one, and gives its pictures as Frames.
#pragma once

#include <span>
#include <string>

#include "media/video/ffmpeg/ffmpeg.h"

struct SwsContext;

namespace jumar::media::ffmpeg {

class CheckedDecoder {
 public:
  using Receiver = FunctionRef<void(const AVFrame& source, const DecodedPicture&)>;

  // `parameters` is what a container says about the stream; null for a bare one.
  CheckedDecoder(AVCodecID codec, const AVCodecParameters* parameters, const DecoderSettings& settings);
  ~CheckedDecoder();
  CheckedDecoder(const CheckedDecoder&) = delete;
  CheckedDecoder& operator=(const CheckedDecoder&) = delete;

  // Gives the pictures that become due, and returns what was wrong with the packet, if anything. A picture that the
  // packet starts holds a reference to `tag` as its opaque_ref, for as long as FFmpeg keeps it.
  std::string decode(const AVPacket& packet, AVBufferRef* tag, Receiver receiver);
  void finish(Receiver receiver);

 private:
  static int allocate(AVCodecContext* context, AVFrame* frame, int flags) noexcept;
  OwnedPacket prepare(const AVPacket& packet) const;
  int receive(Receiver receiver);
  Frame view(const AVFrame& frame);

  CodecContext context_;
  OwnedFrame converted_;
  SwsContext* converter_ = nullptr;
  bool is_bare_h265_ = false;
  AVBufferRef* tag_ = nullptr;
  uintptr_t pictures_ = 0;
  Size refused_size_;
};

}  // namespace jumar::media::ffmpeg
