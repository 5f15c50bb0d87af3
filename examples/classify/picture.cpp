#include "picture.h"

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>

// jpeglib.h needs <cstdio> before it.
#include <jpeglib.h>
#include <png.h>

namespace {

const float kMean[] = {0.485F, 0.456F, 0.406F};
const float kDeviation[] = {0.229F, 0.224F, 0.225F};
const double kCropShare = 224.0 / 256;  // of the shorter side

struct Picture {
  size_t width;
  size_t height;
  std::vector<unsigned char> rgb;
};

// On a file that it cannot decode, libjpeg prints the cause and exits.
Picture decode_jpeg(FILE* file) {
  jpeg_decompress_struct jpeg;
  jpeg_error_mgr errors;
  jpeg.err = jpeg_std_error(&errors);
  jpeg_create_decompress(&jpeg);
  jpeg_stdio_src(&jpeg, file);
  jpeg_read_header(&jpeg, TRUE);
  jpeg.out_color_space = JCS_RGB;
  jpeg_start_decompress(&jpeg);
  Picture picture{jpeg.output_width, jpeg.output_height, {}};
  picture.rgb.resize(picture.width * picture.height * 3);
  while (jpeg.output_scanline < jpeg.output_height) {
    JSAMPROW row = &picture.rgb[jpeg.output_scanline * picture.width * 3];
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  jpeg_destroy_decompress(&jpeg);
  if (errors.num_warnings != 0) throw std::runtime_error("the JPEG file is damaged");
  return picture;
}

Picture decode_png(FILE* file) {
  png_image png = {};
  png.version = PNG_IMAGE_VERSION;
  if (png_image_begin_read_from_stdio(&png, file)) {
    png.format = PNG_FORMAT_RGB;
    png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
    Picture picture{png.width, png.height, std::vector<unsigned char>(size_t{3} * png.width * png.height)};
    if (png_image_finish_read(&png, nullptr, picture.rgb.data(), 0, nullptr)) return picture;
  }
  throw std::runtime_error(std::string("cannot decode the picture as JPEG or PNG: ") + png.message);
}

struct Tap {
  size_t position;
  float weight;
};

// For each of `side` samples over the central `span` of `length` pixels, a triangle filter as wide as the step between
// samples, so that fine detail is averaged and does not alias.
std::vector<std::vector<Tap>> make_filters(size_t length, double span, int side) {
  const double step = span / side;
  const double radius = std::max(step, 1.0);
  std::vector<std::vector<Tap>> filters(side);
  for (int sample = 0; sample < side; ++sample) {
    const double centre = (length - span) / 2 + (sample + 0.5) * step - 0.5;
    float total = 0;
    for (size_t at = std::max(0.0, std::ceil(centre - radius)); at < length && at < centre + radius; ++at) {
      filters[sample].push_back({at, static_cast<float>(1 - std::abs(at - centre) / radius)});
      total += filters[sample].back().weight;
    }
    for (Tap& tap : filters[sample]) tap.weight /= total;
  }
  return filters;
}

}  // namespace

std::vector<float> load_picture(const std::string& path, int side) {
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rb"), std::fclose);
  if (!file) throw std::runtime_error("cannot open '" + path + "': " + std::strerror(errno));
  const bool is_jpeg = std::ungetc(std::fgetc(file.get()), file.get()) == 0xFF;
  const Picture picture = is_jpeg ? decode_jpeg(file.get()) : decode_png(file.get());

  const double span = std::min(picture.width, picture.height) * kCropShare;
  const auto rows = make_filters(picture.height, span, side);
  const auto columns = make_filters(picture.width, span, side);
  std::vector<float> planes;
  for (int channel = 0; channel < 3; ++channel) {
    for (const auto& row : rows) {
      for (const auto& column : columns) {
        float sum = 0;
        for (const Tap& y : row) {
          const unsigned char* line = &picture.rgb[y.position * picture.width * 3 + channel];
          for (const Tap& x : column) sum += y.weight * x.weight * line[x.position * 3];
        }
        planes.push_back((sum / 255 - kMean[channel]) / kDeviation[channel]);
      }
    }
  }
  return planes;
}
