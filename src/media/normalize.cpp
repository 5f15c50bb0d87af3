#include "media/normalize.h"

namespace jumar::media {
namespace {

// ITU-R 601's weights, in 16-bit fixed point.
uint8_t luma(const uint8_t* rgb) { return (19595 * rgb[0] + 38470 * rgb[1] + 7471 * rgb[2] + 0x8000) >> 16; }

}  // namespace

Tensor normalize(const Picture& picture, const Normalization& normalization, Layout layout) {
  const bool is_grey = normalization.channels == Channels::grey;
  const int64_t channels = is_grey ? 1 : Picture::kChannels;
  const int64_t pixels = picture.width() * picture.height();
  const bool planar = layout == Layout::chw;
  Tensor tensor({DataType::float32, planar ? Shape{channels, picture.height(), picture.width()}
                                           : Shape{picture.height(), picture.width(), channels}});
  for (int64_t channel = 0; channel < channels; ++channel) {
    std::array<float, 256> table{};
    for (int level = 0; float& value : table) {
      value = static_cast<float>((level++ * normalization.scale - normalization.mean[channel]) /
                                 normalization.deviation[channel]);
    }
    const int64_t source_channel = normalization.channels == Channels::bgr ? 2 - channel : channel;
    const int64_t step = planar ? 1 : channels;
    float* target = tensor.values<float>().data() + channel * (planar ? pixels : 1);
    const uint8_t* rgb = picture.row(0);
    for (int64_t index = 0; index < pixels; ++index, rgb += Picture::kChannels) {
      target[index * step] = table[is_grey ? luma(rgb) : rgb[source_channel]];
    }
  }
  return tensor;
}

}  // namespace jumar::media
