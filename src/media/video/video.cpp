#include "media/video/video.h"

#include "base/error.h"
#include "base/memory.h"
#include "base/module.h"
#include "media/video/module.h"

namespace jumar::media {
namespace {

const VideoModule& load_module() {
  void* entry = module_entry("libjumar_video.so", "jumar_video_module");
  if (entry == nullptr) {
    fail(ErrorKind::unsupported,
         "video needs libjumar_video.so, which is built only where FFmpeg's development packages are installed: run "
         "./dev build");
  }
  return *reinterpret_cast<decltype(&jumar_video_module)>(entry)();
}

const VideoModule& video_module() {
  static const VideoModule& loaded = load_module();
  return loaded;
}

// The block is never touched, so a large one costs only addresses.
std::shared_ptr<std::byte> claim_memory(size_t bytes) { return allocate(bytes); }

}  // namespace

std::unique_ptr<VideoDecoder> make_video_decoder(const DecoderSettings& settings) {
  return video_module().make_decoder(settings, claim_memory);
}

std::unique_ptr<VideoEncoder> make_video_encoder(const EncoderSettings& settings) {
  const auto [width, height] = settings.size;
  require(width >= 16 && height >= 16 && width % 2 == 0 && height % 2 == 0,
          "cannot encode pictures of {}x{}: both sides must be even and at least 16", width, height);
  require(width <= kMaxVideoPixels / height, "cannot encode pictures of {}x{}: the limit is {} pixels", width, height,
          kMaxVideoPixels);
  return video_module().make_encoder(settings);
}

void read_video(const VideoFile& file, FileReceiver receiver) { video_module().read(file, receiver, claim_memory); }

}  // namespace jumar::media
