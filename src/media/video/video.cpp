#include "media/video/video.h"

#include <dlfcn.h>
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/module_path.h"
#include "media/video/module.h"

namespace jumar::media {
namespace {

const VideoModule& load_module() {
  const std::string file = module_path("libjumar_video.so");
  if (access(file.c_str(), F_OK) != 0) {
    fail(ErrorKind::unsupported,
         "video needs '{}', which is built only where FFmpeg's development packages are installed: run ./dev build",
         file);
  }
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library != nullptr ? dlsym(library, "jumar_video_module") : nullptr;
  if (entry == nullptr) {
    fail(ErrorKind::unsupported, "video needs FFmpeg's libraries, in the version that Jumar was built with: {}",
         dlerror());
  }
  return *reinterpret_cast<decltype(&jumar_video_module)>(entry)();
}

const VideoModule& video_module() {
  static const VideoModule& loaded = load_module();
  return loaded;
}

}  // namespace

std::unique_ptr<VideoDecoder> make_video_decoder(const DecoderSettings& settings) {
  return video_module().make_decoder(settings);
}

std::unique_ptr<VideoEncoder> make_video_encoder(const EncoderSettings& settings) {
  const auto [width, height] = settings.size;
  require(width >= 16 && height >= 16 && width % 2 == 0 && height % 2 == 0,
          "cannot encode pictures of {}x{}: both sides must be even and at least 16", width, height);
  require(width <= kMaxVideoPixels / height, "cannot encode pictures of {}x{}: the limit is {} pixels", width, height,
          kMaxVideoPixels);
  return video_module().make_encoder(settings);
}

bool is_video(std::span<const std::byte> file) {
  using namespace std::string_view_literals;
  const std::string_view content(reinterpret_cast<const char*>(file.data()), file.size());
  const auto has = [&](size_t offset, std::string_view signature) {
    return content.size() > offset && content.substr(offset).starts_with(signature);
  };
  // MP4 and QuickTime, whose boxes also hold HEIC and AVIF pictures.
  if (has(4, "ftyp")) return !has(8, "hei") && !has(8, "avif") && !has(8, "mif1");
  // MPEG-TS, whose packets cameras store with four more bytes.
  if ((has(0, "G") && has(188, "G") && has(376, "G")) || (has(4, "G") && has(196, "G") && has(388, "G"))) return true;
  // Matroska, FLV, IVF, ASF, and the start codes of Annex B and MPEG-PS.
  constexpr std::string_view kStarts[] = {"\x1a\x45\xdf\xa3", "FLV",      "DKIF",
                                          "\x30\x26\xb2\x75", "\0\0\1"sv, "\0\0\0\1"sv};
  return has(4, "moov") || has(4, "mdat") || has(4, "wide") || has(8, "AVI ") ||
         std::ranges::any_of(kStarts, [&](std::string_view start) { return has(0, start); });
}

void read_video(std::span<const std::byte> file, FileReceiver receiver) { video_module().read(file, receiver); }

}  // namespace jumar::media
