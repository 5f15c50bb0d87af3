#include "ops/image/aipp_settings.h"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "base/text.h"

namespace jumar {
namespace {

constexpr AippFormatInfo kFormats[] = {
    {AippFormat::yuv420sp, "YUV420SP_U8", 3, true, 3, 1},  {AippFormat::xrgb8888, "XRGB8888_U8", 4, false, 2, 4},
    {AippFormat::rgb888, "RGB888_U8", 3, false, 2, 3},     {AippFormat::yuv400, "YUV400_U8", 1, true, 2, 1},
    {AippFormat::argb8888, "ARGB8888_U8", 4, false, 2, 4}, {AippFormat::yuyv, "YUYV_U8", 3, true, 2, 2},
    {AippFormat::yuv422sp, "YUV422SP_U8", 3, true, 4, 1},  {AippFormat::ayuv444, "AYUV444_U8", 4, true, 2, 4},
};

[[noreturn]] void refuse_format(std::string_view name) {
  std::vector<std::string> names;
  for (const AippFormatInfo& info : kFormats) names.emplace_back(info.name);
  fail(ErrorKind::unsupported, "the input format {} is not supported; these are: {}", name, join(names, ", "));
}

void check_range(std::span<const int32_t> values, int32_t least, int32_t most, const char* what) {
  for (const int32_t value : values) {
    require(least <= value && value <= most, "{} is {}, but must be from {} to {}", what, value, least, most);
  }
}

void check_size(AippSize size, const char* what) {
  require(0 < std::min(size.width, size.height) && std::max(size.width, size.height) <= kLongestAippSide,
          "{} is {}x{}, but each side must be from 1 to {}", what, size.width, size.height, kLongestAippSide);
}

void check_geometry(const AippSettings& settings, const AippFormatInfo& format) {
  const auto [width, height] = settings.source;
  check_size(settings.source, "the source picture");
  const bool shares_columns = format.is_yuv && format.channels == 3;
  require(!shares_columns || width % 2 == 0, "a {} picture's width must be even, but is {}", format.name, width);
  require(format.format != AippFormat::yuv420sp || height % 2 == 0, "a {} picture's height must be even, but is {}",
          format.name, height);

  const AippSize crop = settings.cropped_size();
  check_size(crop, "the crop");
  require(0 <= settings.crop_left && settings.crop_left <= width - crop.width && 0 <= settings.crop_top &&
              settings.crop_top <= height - crop.height,
          "the crop, {}x{} at ({}, {}), is not inside the source picture, which is {}x{}", crop.width, crop.height,
          settings.crop_left, settings.crop_top, width, height);
  check_size(settings.unpadded_size(), "the resized picture");
  const auto [top, bottom, left, right] = settings.padding;
  check_range(std::array{top, bottom, left, right}, 0, kLongestAippSide, "a padding size");
}

template <size_t Count>
std::array<int32_t, Count> integers_of(const Attributes& attributes, std::string_view name) {
  const Shape values = attributes.integers(name, Shape(Count));
  require(values.size() == Count, "'{}' must have {} numbers, but is {}", name, Count, values);
  std::array<int32_t, Count> result{};
  for (size_t index = 0; index < Count; ++index) {
    result[index] = static_cast<int32_t>(values[index]);
    require(result[index] == values[index], "'{}' has a number that is too large: {}", name, values);
  }
  return result;
}

std::array<float, 4> reals_of(const Attributes& attributes, std::string_view name, float fallback) {
  const std::vector<float> values = attributes.reals(name, std::vector<float>(4, fallback));
  require(values.size() == 4, "'{}' must have 4 numbers, but has {}", name, values.size());
  return {values[0], values[1], values[2], values[3]};
}

Shape list_of(std::span<const int32_t> values) { return {values.begin(), values.end()}; }

struct TableHeader {
  static constexpr uint64_t kWritten = 0x5050'4941'7261'6d4a;

  uint64_t mark = kWritten;  // tells a table from memory that was only allocated
  int64_t pictures = 0;
};

}  // namespace

const AippFormatInfo& aipp_format(AippFormat format) {
  require(format != AippFormat::unset, "the input format has not been set");
  const auto* found = std::ranges::find(kFormats, format, &AippFormatInfo::format);
  if (found == std::end(kFormats)) refuse_format(std::to_string(static_cast<int32_t>(format)));
  return *found;
}

const AippFormatInfo& aipp_format(std::string_view name) {
  const auto* found = std::ranges::find(kFormats, name, &AippFormatInfo::name);
  if (found == std::end(kFormats)) refuse_format(name);
  return *found;
}

AippSize AippSettings::output_size() const {
  const auto [width, height] = unpadded_size();
  return {padding.left + width + padding.right, padding.top + height + padding.bottom};
}

int64_t AippSettings::source_bytes() const {
  const AippFormatInfo& info = aipp_format(format);
  return int64_t{source.height} * info.half_rows / 2 * source.width * info.pixel_bytes;
}

void check_aipp(const AippSettings& settings, int64_t channels) {
  const AippFormatInfo& format = aipp_format(settings.format);
  require(0 < channels && channels <= format.channels, "the model takes {} channels, but a {} picture has {}", channels,
          format.name, format.channels);
  check_geometry(settings, format);
  require(format.channels > 1 || settings.uses_matrix == 0, "a {} picture has no colours to convert", format.name);
  check_range(settings.matrix, INT16_MIN, INT16_MAX, "an entry of the colour matrix");
  check_range(settings.input_bias, 0, UINT8_MAX, "an input bias");
  check_range(settings.output_bias, 0, UINT8_MAX, "an output bias");
  check_range(settings.mean, INT16_MIN, INT16_MAX, "a mean");
  const auto is_finite = [](float value) { return std::isfinite(value); };
  require(std::ranges::all_of(settings.minimum, is_finite) && std::ranges::all_of(settings.scale, is_finite) &&
              is_finite(settings.padding_value),
          "a minimum, a reciprocal of the variance or the padding value is not a finite number");
}

Attributes to_attributes(const AippSettings& settings) {
  const auto [top, bottom, left, right] = settings.padding;
  Attributes attributes{
      {"format", std::string(aipp_format(settings.format).name)},
      {"crop", Shape{settings.crop_left, settings.crop_top, settings.crop.width, settings.crop.height}},
      {"resize", Shape{settings.resized.width, settings.resized.height}},
      {"swap_alpha", settings.swaps_alpha},
      {"swap_colours", settings.swaps_colours},
      {"input_bias", list_of(settings.input_bias)},
      {"output_bias", list_of(settings.output_bias)},
      {"mean", list_of(settings.mean)},
      {"minimum", std::vector(settings.minimum.begin(), settings.minimum.end())},
      {"scale", std::vector(settings.scale.begin(), settings.scale.end())},
      {"padding", Shape{top, bottom, left, right}},
      {"padding_value", settings.padding_value}};
  if (settings.uses_matrix != 0) attributes.set({"matrix", list_of(settings.matrix)});
  return attributes;
}

AippSettings aipp_settings_from(const Attributes& attributes) {
  const auto [crop_left, crop_top, crop_width, crop_height] = integers_of<4>(attributes, "crop");
  const auto [width, height] = integers_of<2>(attributes, "resize");
  const auto [top, bottom, left, right] = integers_of<4>(attributes, "padding");
  return {.format = aipp_format(attributes.text("format")).format,
          .crop_left = crop_left,
          .crop_top = crop_top,
          .crop = {crop_width, crop_height},
          .resized = {width, height},
          .swaps_alpha = attributes.flag("swap_alpha"),
          .swaps_colours = attributes.flag("swap_colours"),
          .uses_matrix = attributes.has("matrix"),
          .matrix = integers_of<9>(attributes, "matrix"),
          .input_bias = integers_of<3>(attributes, "input_bias"),
          .output_bias = integers_of<3>(attributes, "output_bias"),
          .mean = integers_of<4>(attributes, "mean"),
          .minimum = reals_of(attributes, "minimum", 0),
          .scale = reals_of(attributes, "scale", 1),
          .padding = {top, bottom, left, right},
          .padding_value = attributes.real("padding_value", 0)};
}

size_t aipp_table_bytes(int64_t pictures) { return sizeof(TableHeader) + pictures * sizeof(AippSettings); }

void write_aipp_table(std::span<const AippSettings> settings, std::span<std::byte> table) {
  const TableHeader header{.pictures = std::ssize(settings)};
  require(table.size() >= aipp_table_bytes(header.pictures),
          "the AIPP parameters of {} picture(s) need {} bytes, but their buffer has {}", header.pictures,
          aipp_table_bytes(header.pictures), table.size());
  std::memcpy(table.data(), &header, sizeof(header));
  std::memcpy(table.data() + sizeof(header), settings.data(), settings.size_bytes());
}

void check_aipp_table(std::span<const std::byte> table, std::span<const int64_t> output, int64_t input_bytes) {
  const int64_t pictures = output[0];
  TableHeader header{.mark = 0};
  if (table.size() >= sizeof(header)) std::memcpy(&header, table.data(), sizeof(header));
  require(header.mark == TableHeader::kWritten, "the AIPP parameters have not been set: call aclmdlSetInputAIPP first");
  require(header.pictures >= pictures, "the AIPP parameters are for {} picture(s), but the batch has {}",
          header.pictures, pictures);
  require(table.size() >= aipp_table_bytes(pictures), "the AIPP parameters of {} picture(s) do not fit in {} bytes",
          pictures, table.size());
  int64_t bytes = 0;
  for (int64_t picture = 0; picture < pictures; ++picture) {
    const AippSettings settings = aipp_table_entry(table.data(), picture);
    check_aipp(settings, output[3]);
    const auto [width, height] = settings.output_size();
    require(height == output[1] && width == output[2], "AIPP makes picture {} {}x{}, but the model takes {}x{}",
            picture, width, height, output[2], output[1]);
    bytes += settings.source_bytes();
  }
  require(bytes <= input_bytes, "the AIPP parameters describe {} bytes of pictures, but the input has {}", bytes,
          input_bytes);
}

AippSettings aipp_table_entry(const std::byte* table, int64_t picture) {
  AippSettings settings;
  std::memcpy(&settings, table + aipp_table_bytes(picture), sizeof(settings));
  return settings;
}

}  // namespace jumar
