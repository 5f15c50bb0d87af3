#include "media/decode.h"

#include "base/file.h"
#include "media/codecs.h"

namespace jumar::media {
namespace {

// A file named .jpg is often one of these.
struct OtherFormat {
  size_t offset;
  std::string_view signature;
  std::string_view name;
};
constexpr OtherFormat kOtherFormats[] = {
    {8, "WEBP", "WebP"}, {4, "ftyphei", "HEIC"}, {4, "ftypavif", "AVIF"},   {0, "GIF8", "GIF"},
    {0, "BM", "BMP"},    {0, "II*", "TIFF"},     {0, {"MM\0*", 4}, "TIFF"},
};

}  // namespace

FileType file_type(std::span<const std::byte> bytes) {
  const std::string_view content(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  if (content.starts_with("\xff\xd8\xff")) return FileType::jpeg;
  if (content.starts_with("\x89PNG")) return FileType::png;
  for (const auto& [offset, signature, name] : kOtherFormats) {
    if (content.size() > offset && content.substr(offset).starts_with(signature)) {
      fail(ErrorKind::unsupported, "it is a {} picture; convert it to JPEG or PNG", name);
    }
  }
  fail(ErrorKind::damaged, "it is {}", content.empty() ? "empty" : "not a JPEG or PNG picture");
}

PictureHeader read_header(std::span<const std::byte> bytes) {
  return file_type(bytes) == FileType::jpeg ? read_jpeg_header(bytes) : read_png_header(bytes);
}

void decode_into(std::span<const std::byte> bytes, const Frame& target) {
  (file_type(bytes) == FileType::jpeg ? decode_jpeg : decode_png)(bytes, target);
}

void check_decoded_size(Size picture, const Frame& target) {
  require(picture == target.size, "the picture is {}x{}, but the frame for it is {}x{}", picture.width, picture.height,
          target.size.width, target.size.height);
}

Picture decode_picture(std::span<const std::byte> bytes) {
  Picture picture(picture_size(bytes));
  decode_into(bytes, frame_of(picture));
  return picture;
}

Picture read_picture(const std::string& path) {
  const auto file = MappedFile::open(path);
  try {
    return decode_picture(file->bytes());
  } catch (const Error& error) {
    rethrow_within(fmt::format("cannot read '{}'", path), error);
  }
}

}  // namespace jumar::media
