#include "picture_input.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "base/log.h"
#include "base/text.h"
#include "report.h"

namespace jumar::cli {
namespace {

using media::Channels;
using media::Layout;

// ImageNet's convention: the middle 224 of 256.
constexpr int64_t kCrop = 224;
constexpr int64_t kResize = 256;

// Both with their channels in RGB order.
constexpr media::Normalization kImageNet{Channels::rgb, 1.0 / 255, {0.485, 0.456, 0.406}, {0.229, 0.224, 0.225}};
constexpr media::Normalization kCaffe{Channels::bgr, 1, {123.68, 116.779, 103.939}, {1, 1, 1}};

Layout layout_of(const Port& port) {
  const Shape& shape = *port.shape;
  const auto is_channels = [](int64_t size) { return size == 1 || size == 3; };
  if (is_channels(shape[3]) && (!is_channels(shape[1]) || port.format == "NHWC")) return Layout::hwc;
  require(is_channels(shape[1]) || shape[1] == kUnknownDim, "input '{}' is {}, but a picture has 1 or 3 channels",
          port.name, type_text(port));
  return Layout::chw;
}

// A flag's values, which are in the model's order, or else the preset's in that order.
std::array<double, 3> per_channel(std::string_view flag, const std::string& text, std::array<double, 3> preset,
                                  Channels channels) {
  const std::vector<double> given = parse_channel_values(text);
  if (given.size() == 1) return {given[0], given[0], given[0]};
  if (given.size() == 3) {
    require(channels != Channels::grey, "the model takes grey pictures, so {} needs one value", flag);
    return {given[0], given[1], given[2]};
  }
  if (channels == Channels::bgr) std::swap(preset[0], preset[2]);
  if (channels == Channels::grey) preset[0] = (preset[0] + preset[1] + preset[2]) / 3;
  return preset;
}

media::Normalization normalization_for(const PictureOptions& options, DataType element, bool is_grey) {
  const media::Normalization& preset = options.preset == "caffe" ? kCaffe : kImageNet;
  const Channels channels = is_grey       ? Channels::grey
                            : options.bgr ? Channels::bgr
                            : options.rgb ? Channels::rgb
                                          : preset.channels;
  if (element == DataType::uint8) {
    require(options.scale == 0 && options.mean.empty() && options.deviation.empty(),
            "the model takes pixels as uint8, so --scale, --mean and --std do not apply");
    return {channels};
  }
  const media::Normalization result{channels, options.scale != 0 ? options.scale : preset.scale,
                                    per_channel("--mean", options.mean, preset.mean, channels),
                                    per_channel("--std", options.deviation, preset.deviation, channels)};
  if (result.mean[0] > 255 * result.scale) {
    log(LogLevel::warning,
        "the mean is above every pixel, which --scale puts between 0 and {:g}; is --scale 1 missing?",
        255 * result.scale);
  }
  return result;
}

template <typename Number>
std::vector<Number> parse_numbers(const std::string& text, char separator) {
  std::vector<Number> numbers;
  for (const std::string_view piece : split(text, separator)) {
    const auto [end, error] = std::from_chars(piece.data(), piece.data() + piece.size(), numbers.emplace_back());
    require(error == std::errc() && end == piece.data() + piece.size() && std::isfinite(numbers.back()),
            "'{}' is not a number", piece);
  }
  return numbers;
}

}  // namespace

std::vector<double> parse_channel_values(const std::string& text) {
  std::vector<double> values = parse_numbers<double>(text, ',');
  require(text.empty() || values.size() == 1 || values.size() == 3, "write one number, or three with commas");
  return values;
}

std::vector<int64_t> parse_resize(const std::string& text) {
  constexpr int64_t kLargest = 1 << 16;
  Shape sides = parse_numbers<int64_t>(text, 'x');
  require(sides.size() <= 2 && std::ranges::all_of(sides, [](int64_t side) { return side > 0 && side <= kLargest; }),
          "write N or WxH, with sizes from 1 to {}", kLargest);
  return sides;
}

PictureInput::PictureInput(const std::vector<Port>& ports, const PictureOptions& options)
    : filter_(options.filter == "bicubic" ? media::Filter::bicubic : media::Filter::bilinear) {
  require(ports.size() == 1 && ports[0].shape && ports[0].shape->size() == 4,
          "classify needs a model with one input of 4 axes, but this one takes {}; use jumar run", port_list(ports));
  const Port& port = ports[0];
  require(kFloats.contains(port.element) || port.element == DataType::uint8,
          "input '{}' is {}, but classify gives floats or uint8", port.name, type_text(port));
  layout_ = layout_of(port);
  const bool planar = layout_ == Layout::chw;
  type_ = {port.element, planar ? Shape{1, 3, kCrop, kCrop} : Shape{1, kCrop, kCrop, 3}};
  for (size_t axis = 0; axis < 4; ++axis) {
    if ((*port.shape)[axis] != kUnknownDim) type_.shape[axis] = (*port.shape)[axis];
  }
  crop_ = {type_.shape[planar ? 3 : 2], type_.shape[planar ? 2 : 1]};
  require(type_.count() > 0 && crop_.width * crop_.height <= media::kMaxPixels,
          "input '{}' is {}, which fits no picture", port.name, type_);
  normalization_ = normalization_for(options, port.element, type_.shape[planar ? 1 : 3] == 1);

  const Shape sides = parse_resize(options.resize);
  keeps_proportions_ = sides.size() < 2;
  resized_ = sides.empty() ? media::Size{crop_.width * kResize / kCrop, crop_.height * kResize / kCrop}
                           : media::Size{sides.front(), sides.back()};
  require(resized_.width >= crop_.width && resized_.height >= crop_.height,
          "--resize {} is smaller than the model's input of {}x{}", options.resize, crop_.width, crop_.height);
}

Tensor PictureInput::prepare(const media::Picture& picture) const {
  const media::Size size = keeps_proportions_ ? media::size_covering(picture.size(), resized_) : resized_;
  const media::Picture cropped = media::resize(picture, size, media::centred(size, crop_), filter_);
  return media::normalize(cropped, normalization_, layout_).cast(type_.element);
}

}  // namespace jumar::cli
