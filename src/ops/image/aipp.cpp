#include "ops/image/aipp.h"

#include <algorithm>

#include "ops/image/bilinear.h"

namespace jumar {
namespace {

using Pixel = std::array<int32_t, 4>;

// In the order of the format's name. Neighbours share their U and V without interpolation.
Pixel read_pixel(const AippSettings& settings, const uint8_t* picture, int64_t x, int64_t y) {
  const auto [width, height] = settings.source;
  const int64_t at = y * width + x;
  const int64_t pair = x / 2 * 2;
  switch (settings.format) {
    case AippFormat::yuv420sp:
    case AippFormat::yuv422sp: {
      const uint8_t* uv = picture + (height + (settings.format == AippFormat::yuv420sp ? y / 2 : y)) * width + pair;
      return {picture[at], uv[0], uv[1]};
    }
    case AippFormat::yuyv:
      return {picture[2 * at], picture[2 * (y * width + pair) + 1], picture[2 * (y * width + pair) + 3]};
    case AippFormat::yuv400:
      return {picture[at]};
    case AippFormat::rgb888:
      return {picture[3 * at], picture[3 * at + 1], picture[3 * at + 2]};
    default:
      return {picture[4 * at], picture[4 * at + 1], picture[4 * at + 2], picture[4 * at + 3]};
  }
}

Pixel crop_and_resize(const AippSettings& settings, const uint8_t* picture, int64_t x, int64_t y) {
  const AippSize from = settings.cropped_size();
  const AippSize to = settings.unpadded_size();
  const auto cropped = [&](int64_t column, int64_t row) {
    return read_pixel(settings, picture, settings.crop_left + std::min<int64_t>(column, from.width - 1),
                      settings.crop_top + std::min<int64_t>(row, from.height - 1));
  };
  if (from == to) return cropped(x, y);
  Pixel pixel{};
  for (size_t c = 0; c < pixel.size(); ++c) {
    pixel[c] = sample_bilinear(resized_position(x, from.width, to.width), resized_position(y, from.height, to.height),
                               [&](int32_t column, int32_t row) { return cropped(column, row)[c]; });
  }
  return pixel;
}

Pixel convert_colours(const AippSettings& settings, const AippFormatInfo& format, Pixel pixel) {
  if (settings.swaps_alpha != 0 && format.channels == 4) pixel = {pixel[1], pixel[2], pixel[3], pixel[0]};
  if (settings.swaps_colours != 0) std::swap(pixel[format.is_yuv ? 1 : 0], pixel[2]);
  if (settings.uses_matrix == 0) return pixel;
  Pixel converted = pixel;
  for (int row = 0; row < 3; ++row) {
    int32_t sum = 0;
    for (int c = 0; c < 3; ++c) {
      sum += settings.matrix[3 * row + c] * (pixel[c] - (format.is_yuv ? settings.input_bias[c] : 0));
    }
    converted[row] = std::clamp((sum >> 8) + (format.is_yuv ? 0 : settings.output_bias[row]), 0, 255);
  }
  return converted;
}

void prepare_picture(const AippSettings& settings, const uint8_t* picture, int64_t channels, float* output) {
  const AippFormatInfo& format = aipp_format(settings.format);
  const AippSize inner = settings.unpadded_size();
  const AippSize outer = settings.output_size();
  std::fill_n(output, channels * outer.width * outer.height, settings.padding_value);
  for (int64_t y = 0; y < inner.height; ++y) {
    for (int64_t x = 0; x < inner.width; ++x) {
      const Pixel pixel = convert_colours(settings, format, crop_and_resize(settings, picture, x, y));
      float* target = output + ((settings.padding.top + y) * outer.width + settings.padding.left + x) * channels;
      for (int64_t c = 0; c < channels; ++c) {
        const double centred = pixel[c] - settings.mean[c];
        target[c] = static_cast<float>((centred - settings.minimum[c]) * settings.scale[c]);
      }
    }
  }
}

template <typename SettingsOf>
void prepare_pictures(const Call& call, const SettingsOf& settings_of) {
  const uint8_t* picture = call.input(0).values<uint8_t>().data();
  Tensor& output = call.output(0);
  for (int64_t index = 0; index < output.dim(0); ++index) {
    const AippSettings settings = settings_of(index);
    prepare_picture(settings, picture, output.dim(3),
                    output.values<float>().data() + index * element_count(output.shape(), 1, 4));
    picture += settings.source_bytes();
  }
}

std::array<int64_t, 4> aipp_output_shape(const Node& node, const Shape& input) {
  const int64_t channels = node.attributes.integer("channels");
  if (node.op == kStaticAipp) {
    const AippSettings settings = static_aipp_settings(node.attributes, input);
    check_aipp(settings, channels);
    return {input[0], settings.output_size().height, settings.output_size().width, channels};
  }
  const bool has_size = node.attributes.has("size");
  require(input.size() == (has_size ? 2 : 4), "its input cannot be {}", input);
  const std::span<const int64_t> size = has_size ? node.attributes.integers("size") : std::span(input).subspan(1, 2);
  require(size.size() == 2 && 0 < std::min(size[0], size[1]) && 0 < channels && channels <= 4,
          "its output must have a height, a width and 1 to 4 channels");
  return {input[0], size[0], size[1], channels};
}

TensorTypes aipp_shape(const Call& call) {
  const std::array<int64_t, 4> shape = aipp_output_shape(call.node(), call.input(0).shape());
  require(!call.has_input(1) || call.input(1).element() == DataType::uint8, "its settings must be bytes");
  return {{DataType::float32, {shape.begin(), shape.end()}}};
}

void static_aipp(const Call& call) {
  const AippSettings settings = static_aipp_settings(call.attributes(), call.input(0).shape());
  prepare_pictures(call, [&](int64_t) { return settings; });
}

void dynamic_aipp(const Call& call) {
  const std::span table(call.input(1).data(), call.input(1).bytes());
  check_aipp_table(table, call.output(0).shape(), call.input(0).count());
  prepare_pictures(call, [&](int64_t picture) { return aipp_table_entry(table.data(), picture); });
}

const Registration kStatic({
    .name = kStaticAipp,
    .types = {DataType::uint8},
    .attributes = "format channels crop resize swap_alpha swap_colours matrix input_bias output_bias mean minimum "
                  "scale padding padding_value",
    .shape = aipp_shape,
    .reference = static_aipp,
});

const Registration kDynamic({
    .name = kDynamicAipp,
    .inputs = {2},
    .types = {DataType::uint8},
    .attributes = "size channels",
    .shape = aipp_shape,
    .reference = dynamic_aipp,
});

}  // namespace

AippSettings static_aipp_settings(const Attributes& attributes, const Shape& input) {
  AippSettings settings = aipp_settings_from(attributes);
  const AippFormatInfo& format = aipp_format(settings.format);
  require(input.size() == 4 && input[3] == format.pixel_bytes && input[1] * 2 % format.half_rows == 0 &&
              std::max(input[1], input[2]) <= INT32_MAX,
          "{} is not the shape of {} pictures", input, format.name);
  settings.source = {static_cast<int32_t>(input[2]), static_cast<int32_t>(input[1] * 2 / format.half_rows)};
  return settings;
}

std::array<int64_t, 4> InputAipp::output_shape(const Shape& input) const { return aipp_output_shape(node, input); }

Shape InputAipp::picture_shape(const Shape& input) const {
  if (node.op != kStaticAipp || input.size() != 4) return input;
  const AippFormatInfo& format = aipp_format(node.attributes.text("format"));
  return {input[0], input[1] == kUnknownDim ? kUnknownDim : input[1] * 2 / format.half_rows, input[2], format.channels};
}

std::vector<std::optional<InputAipp>> input_aipps(const Graph& graph) {
  const auto index_of = [&](ValueId id) -> size_t {
    return std::ranges::find(graph.inputs, id, &Port::value) - graph.inputs.begin();
  };
  std::vector<std::optional<InputAipp>> found(graph.inputs.size());
  for (const Node& node : graph.nodes) {
    if (!is_aipp(node)) continue;
    const size_t picture = index_of(node.input(0));
    const size_t table = index_of(node.input(1));
    if (picture == found.size() || (node.op == kDynamicAipp && table == found.size())) continue;
    InputAipp& aipp = found[picture].emplace(InputAipp{.node = node});
    if (node.op == kDynamicAipp) aipp.table_input = table;
    aipp.model_takes_channels_last = std::ranges::none_of(
        graph.nodes, [&](const Node& user) { return user.op == "Transpose" && user.input(0) == node.output(0); });
  }
  return found;
}

}  // namespace jumar
