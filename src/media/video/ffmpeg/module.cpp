#include "media/video/module.h"

#include "media/video/ffmpeg/ffmpeg.h"

using namespace jumar::media;

const VideoModule* jumar_video_module() {
  static constexpr VideoModule kModule{ffmpeg::make_decoder, ffmpeg::make_encoder, ffmpeg::read_file};
  return &kModule;
}
