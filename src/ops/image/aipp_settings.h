// What AIPP does to one picture, on its way from bytes to a model's input. docs/aipp.md gives the arithmetic.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "graph/attributes.h"

namespace jumar {

// The values are AscendCL's.
enum class AippFormat : int32_t {
  unset = 0,
  yuv420sp = 1,
  xrgb8888 = 2,
  rgb888 = 3,
  yuv400 = 4,
  argb8888 = 7,
  yuyv = 8,
  yuv422sp = 9,
  ayuv444 = 10,
};

struct AippFormatInfo {
  AippFormat format;
  std::string_view name;  // as a configuration file spells it
  int channels;
  bool is_yuv;
  // A picture is stored as [height * half_rows / 2, width, pixel_bytes].
  int half_rows;
  int pixel_bytes;
};

// Both fail, and list the formats that there are.
const AippFormatInfo& aipp_format(AippFormat format);
const AippFormatInfo& aipp_format(std::string_view name);

inline constexpr int32_t kLongestAippSide = 16384;

struct AippSize {
  int32_t width = 0;
  int32_t height = 0;

  bool operator==(const AippSize&) const = default;
};

struct AippPadding {
  int32_t top = 0;
  int32_t bottom = 0;
  int32_t left = 0;
  int32_t right = 0;

  bool operator==(const AippPadding&) const = default;
};

// In the order of the steps. Dynamic AIPP reads these from a caller's buffer, so any bytes must be a value: the
// switches are integers.
struct AippSettings {
  AippFormat format = AippFormat::unset;
  AippSize source;
  int32_t crop_left = 0;
  int32_t crop_top = 0;
  AippSize crop;              // 0 by 0 for none
  AippSize resized;           // likewise
  int32_t swaps_alpha = 0;    // the first of four channels becomes the last
  int32_t swaps_colours = 0;  // R with B, or U with V
  int32_t uses_matrix = 0;
  std::array<int32_t, 9> matrix{};
  std::array<int32_t, 3> input_bias{};   // for YUV
  std::array<int32_t, 3> output_bias{};  // for RGB
  std::array<int32_t, 4> mean{};
  std::array<float, 4> minimum{};
  std::array<float, 4> scale{1, 1, 1, 1};
  AippPadding padding;
  float padding_value = 0;

  AippSize cropped_size() const { return crop == AippSize() ? source : crop; }
  AippSize unpadded_size() const { return resized == AippSize() ? cropped_size() : resized; }
  AippSize output_size() const;
  int64_t source_bytes() const;
};

// Fails unless the settings make sense, and give this many channels. All other code relies on it.
void check_aipp(const AippSettings& settings, int64_t channels);

// The attributes of a jumar.Aipp node hold everything but the source's size, which its input has.
Attributes to_attributes(const AippSettings& settings);
AippSettings aipp_settings_from(const Attributes& attributes);

// The content of the input ascend_dynamic_aipp_data: settings for each picture of a batch. It is never stored, so its
// layout may change between releases.
size_t aipp_table_bytes(int64_t pictures);
void write_aipp_table(std::span<const AippSettings> settings, std::span<std::byte> table);
// Checks that the table has sound settings for an output of [pictures, height, width, channels], and that those
// pictures, one after another, fit in `input_bytes`. It allocates nothing.
void check_aipp_table(std::span<const std::byte> table, std::span<const int64_t> output, int64_t input_bytes);
AippSettings aipp_table_entry(const std::byte* table, int64_t picture);

}  // namespace jumar
