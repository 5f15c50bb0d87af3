#include "api/acl/video/chip_rules.h"

#include "api/acl/dvpp/chip.h"
#include "runtime/device.h"
#include "runtime/strict.h"

namespace jumar::api {
namespace {

using runtime::soc_name;
using runtime::strict_mode;

struct Limits {
  uint32_t decode_channels;
  int64_t longest_encoded_side;
  bool converts;  // resizes, and gives RGB
};

constexpr int64_t kShortestSide = 128;
constexpr int64_t kLongestDecodedSide = 4096;

Limits limits() { return chip_family() == ChipFamily::ascend310 ? Limits{32, 1920, false} : Limits{256, 4096, true}; }

void check_format(acldvppPixelFormat format, bool allows_rgb) {
  const bool is_rgb = format == PIXEL_FORMAT_RGB_888 || format == PIXEL_FORMAT_BGR_888;
  require(
      format == PIXEL_FORMAT_YUV_SEMIPLANAR_420 || format == PIXEL_FORMAT_YVU_SEMIPLANAR_420 || (allows_rgb && is_rgb),
      "strict mode: on the {} the pictures of this channel are {}, not of format {}", soc_name(),
      allows_rgb ? "NV12, NV21, RGB or BGR" : "NV12 or NV21", static_cast<int>(format));
}

void check_strides(const PictureDesc& picture) {
  require(picture.width_stride % 16 == 0 && picture.height_stride % 2 == 0,
          "strict mode: the {} needs a width stride that is a multiple of 16 and an even height stride, not {} and {}",
          soc_name(), picture.width_stride, picture.height_stride);
}

void check_size(media::Size size, int64_t longest) {
  require(std::min(size.width, size.height) >= kShortestSide && std::max(size.width, size.height) <= longest,
          "strict mode: the {} needs sides from {} to {} here, but the picture is {}x{}", soc_name(), kShortestSide,
          longest, size.width, size.height);
}

}  // namespace

bool chip_resizes_video() { return limits().converts; }

void check_chip_decodes_on(const DecodeChannelDesc& channel) {
  if (!strict_mode()) return;
  require(channel.id < limits().decode_channels, "strict mode: the {} has VDEC channels 0 to {}, not {}", soc_name(),
          limits().decode_channels - 1, channel.id);
  check_format(channel.format, limits().converts);
}

void check_chip_decodes_into(const PictureDesc& output) {
  if (!strict_mode()) return;
  check_format(output.format, limits().converts);
  check_strides(output);
}

void check_chip_decodes(const media::Frame& picture) {
  if (!strict_mode()) return;
  require(picture.format == media::PixelFormat::i420, "strict mode: the {} decodes only 4:2:0 video", soc_name());
  check_size(picture.size, kLongestDecodedSide);
}

void check_chip_encodes_on(const EncodeChannelDesc& channel) {
  if (!strict_mode()) return;
  check_format(channel.format, false);
  check_size({channel.width, channel.height}, limits().longest_encoded_side);
  require(channel.key_frame_interval != 0, "strict mode: the {} needs a key frame interval", soc_name());
}

void check_chip_encodes_from(const PictureDesc& input, const EncodeChannelDesc& channel) {
  if (!strict_mode()) return;
  require(input.format == channel.format, "strict mode: the picture has format {}, but the channel {}",
          static_cast<int>(input.format), static_cast<int>(channel.format));
  check_strides(input);
}

}  // namespace jumar::api
