// What the descriptions of streams and of video channels stand for. Programs hold them as runtime::Handles.
#pragma once

#include <cstdint>

#include "acl/ops/acl_dvpp.h"
#include "media/video/video.h"
#include "runtime/handle.h"

namespace jumar::api {

// The return code of a frame that failed, in its descriptions.
inline constexpr uint32_t kFrameFailed = 1;

struct StreamDesc {
  static constexpr const char* kNoun = "stream description";

  void* data = nullptr;
  uint32_t size = 0;
  acldvppStreamFormat format = H265_MAIN_LEVEL;
  uint64_t timestamp = 0;
  uint32_t ret_code = 0;
  uint8_t eos = 0;
};
using StreamDescs = runtime::Handles<StreamDesc>;

struct DecodeChannelDesc {
  static constexpr const char* kNoun = "VDEC channel description";

  uint32_t id = 0;
  uint64_t thread = 0;
  aclvdecCallback callback = nullptr;
  acldvppStreamFormat codec = H265_MAIN_LEVEL;
  acldvppPixelFormat format = PIXEL_FORMAT_YUV_SEMIPLANAR_420;
  uint32_t out_mode = 0;
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t reference_frames = 8;
  uint32_t bit_depth = 1;
  uint32_t csc_matrix = 0;
  bool has_csc_matrix = false;  // otherwise the stream's own colour space counts
  runtime::Handle channel = runtime::Handle::null;
};

struct EncodeChannelDesc {
  static constexpr const char* kNoun = "VENC channel description";

  uint32_t id = 0;
  uint64_t thread = 0;
  aclvencCallback callback = nullptr;
  acldvppStreamFormat codec = H265_MAIN_LEVEL;
  acldvppPixelFormat format = PIXEL_FORMAT_YUV_SEMIPLANAR_420;
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t key_frame_interval = 0;
  void* buffer = nullptr;
  uint32_t buffer_size = 0;
  uint32_t rate_control = 0;
  uint32_t frame_rate = 0;
  uint32_t max_kilobits = 0;
  uint32_t max_ip_proportion = 0;
  runtime::Handle channel = runtime::Handle::null;
};

media::VideoCodec to_codec(acldvppStreamFormat format);

// A picture's format is the channel's unless its description was given another than the default.
inline acldvppPixelFormat format_on_channel(acldvppPixelFormat picture, acldvppPixelFormat channel) {
  return picture == PIXEL_FORMAT_YUV_SEMIPLANAR_420 ? channel : picture;
}

}  // namespace jumar::api
