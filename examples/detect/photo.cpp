#include "photo.h"

#include <fstream>
#include <iterator>
#include <stdexcept>

namespace {

constexpr int kJpegStart = 0xFF;
constexpr int kPngStart = 0x89;

std::ifstream open_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot open '" + path + "'");
  return file;
}

Image decode(Dvpp& dvpp, const std::string& path) {
  std::ifstream file = open_file(path);
  const bool is_jpeg = file.peek() == kJpegStart;
  const std::string content(std::istreambuf_iterator<char>(file), {});
  const auto bytes = static_cast<uint32_t>(content.size());
  uint32_t width = 0;
  uint32_t height = 0;
  int32_t components = 0;
  check((is_jpeg ? acldvppJpegGetImageInfo : acldvppPngGetImageInfo)(content.data(), bytes, &width, &height,
                                                                     &components));
  if (width < 2 || height < 2) throw std::runtime_error("'" + path + "' is too small");

  Image decoded(width, height, 128, 16, is_jpeg ? PIXEL_FORMAT_YUV_SEMIPLANAR_420 : PIXEL_FORMAT_RGB_888);
  dvpp.run(is_jpeg ? acldvppJpegDecodeAsync : acldvppPngDecodeAsync, upload(content.data(), bytes).get(), bytes,
           decoded.desc.get());
  if (is_jpeg) return decoded;
  Image converted(width / 2 * 2, height / 2 * 2);
  dvpp.paste(decoded, converted, converted.width, converted.height);
  return converted;
}

void encode(Dvpp& dvpp, const Image& image, const std::string& path) {
  const Owned<acldvppJpegeConfig, acldvppDestroyJpegeConfig> config(acldvppCreateJpegeConfig());
  check(acldvppSetJpegeConfigLevel(config.get(), 90));
  uint32_t bytes = 0;
  check(acldvppJpegPredictEncSize(image.desc.get(), config.get(), &bytes));
  const Memory encoded = allocate(bytes);
  dvpp.run(acldvppJpegEncodeAsync, image.desc.get(), encoded.get(), &bytes, config.get());

  std::string content(bytes, '\0');
  check(aclrtMemcpy(content.data(), bytes, encoded.get(), bytes, ACL_MEMCPY_DEVICE_TO_HOST));
  if (!(std::ofstream(path, std::ios::binary) << content << std::flush))
    throw std::runtime_error("cannot write '" + path + "'");
}

}  // namespace

bool is_photo(const std::string& path) {
  const int first = open_file(path).peek();
  return first == kJpegStart || first == kPngStart;
}

void annotate_photo(Detector& detector, const std::string& input, const std::string& output) {
  Dvpp dvpp;
  const Image image = decode(dvpp, input);
  detector.annotate(image, "");
  encode(dvpp, image, output);
}
