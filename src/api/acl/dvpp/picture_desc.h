// What an acldvppPicDesc stands for, and the frame that it describes.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "acl/ops/acl_dvpp.h"
#include "api/acl/guard.h"
#include "media/frame.h"
#include "runtime/memory.h"

namespace jumar::api {

// Programs hold it as a runtime::Handles<PictureDesc> handle.
struct PictureDesc {
  static constexpr const char* kNoun = "picture description";

  void* data = nullptr;
  uint32_t size = 0;
  acldvppPixelFormat format = PIXEL_FORMAT_YUV_SEMIPLANAR_420;
  uint32_t width = 0;
  uint32_t height = 0;
  uint32_t width_stride = 0;  // in bytes; 0 if not set
  uint32_t height_stride = 0;
  uint32_t ret_code = 0;

  // What a decoder reported, kept apart from what the program set, so that the description serves the next picture too.
  uint32_t decoded_size = 0;  // acldvppGetPicDescSize gives this unless it is 0
  bool has_decoded_format = false;
  bool has_decoded_width_stride = false;
  bool has_decoded_height_stride = false;

  runtime::Buffer buffer() const { return {data, size}; }
};

using PictureDescs = runtime::Handles<PictureDesc>;

// Its pictures are destroyed with it.
struct BatchDesc {
  static constexpr const char* kNoun = "batch description";

  std::vector<runtime::Handle> pictures;
};

// Fails as unsupported for a format that Jumar lacks.
media::PixelFormat to_pixel_format(acldvppPixelFormat format);
acldvppPixelFormat to_acl_pixel_format(media::PixelFormat format);
media::ColourSpace to_colour_space(uint32_t csc_matrix);

// With a stride that is not set as if there were no padding.
media::Strides strides_of(const PictureDesc& picture);

// The pixels, reached through runtime::device_bytes as DVPP memory. Fails, naming
// `what`, if the sizes, the strides and the buffer do not fit each other.
media::Frame frame_of(const PictureDesc& picture, std::string_view what);
// The part of the program's buffer that they take.
runtime::Buffer used_buffer(const PictureDesc& picture);

}  // namespace jumar::api
