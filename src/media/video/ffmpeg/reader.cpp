// Video files. FFmpeg reads from memory and may open nothing itself, so a file cannot lead it to others or to a
// network.
extern "C" {
#include <libavformat/avformat.h>
#include <libavutil/display.h>
}

#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "media/video/ffmpeg/checked_decoder.h"

namespace jumar::media::ffmpeg {
namespace {

struct Cursor {
  std::span<const std::byte> file;
  int64_t position = 0;

  static int read(void* opaque, uint8_t* target, int capacity) {
    auto& [file, position] = *static_cast<Cursor*>(opaque);
    const int64_t count = std::min<int64_t>(capacity, std::ssize(file) - position);
    if (count <= 0) return AVERROR_EOF;
    std::memcpy(target, file.data() + position, count);
    position += count;
    return static_cast<int>(count);
  }

  // FFmpeg resolves relative offsets before it calls.
  static int64_t seek(void* opaque, int64_t offset, int origin) {
    auto& [file, position] = *static_cast<Cursor*>(opaque);
    if (origin == AVSEEK_SIZE) return std::ssize(file);
    return origin == SEEK_SET && offset >= 0 ? position = offset : AVERROR(EINVAL);
  }
};

void free_input(AVIOContext** input) {
  av_freep(static_cast<void*>(&(*input)->buffer));
  avio_context_free(input);
}
using Input = std::unique_ptr<AVIOContext, Deleter<free_input>>;
using Container = std::unique_ptr<AVFormatContext, Deleter<avformat_close_input>>;

Input open_input(Cursor& cursor) {
  constexpr int kBufferBytes = 64 << 10;
  auto* buffer = static_cast<uint8_t*>(allocated(av_malloc(kBufferBytes)));
  AVIOContext* input = avio_alloc_context(buffer, kBufferBytes, 0, &cursor, Cursor::read, nullptr, Cursor::seek);
  if (input == nullptr) av_free(buffer);
  return Input(allocated(input));
}

Container open_container(AVIOContext* input) {
  AVFormatContext* opened = allocated(avformat_alloc_context());
  opened->pb = input;
  opened->protocol_whitelist = av_strdup("none");
  check(avformat_open_input(&opened, "", nullptr, nullptr), "open it as a video", ErrorKind::damaged);
  Container container(opened);

  // This decodes a few pictures, so the limit applies here too.
  std::vector<AVDictionary*> options(container->nb_streams);
  for (AVDictionary*& option : options) av_dict_set_int(&option, "max_pixels", kMaxVideoPixels, 0);
  const int status = avformat_find_stream_info(opened, options.empty() ? nullptr : options.data());
  for (AVDictionary*& option : options) av_dict_free(&option);
  check(status, "open it as a video", ErrorKind::damaged);
  return container;
}

// Phones store a video as the sensor saw it.
int quarter_turns_of(const AVStream& stream) {
#if LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100)
  const AVPacketSideData* entry = av_packet_side_data_get(
      stream.codecpar->coded_side_data, stream.codecpar->nb_coded_side_data, AV_PKT_DATA_DISPLAYMATRIX);
  const uint8_t* matrix = entry != nullptr ? entry->data : nullptr;
#else
  const uint8_t* matrix = av_stream_get_side_data(&stream, AV_PKT_DATA_DISPLAYMATRIX, nullptr);
#endif
  const double degrees = matrix != nullptr ? av_display_rotation_get(reinterpret_cast<const int32_t*>(matrix)) : 0;
  return std::isfinite(degrees) ? static_cast<int>(std::lround(-degrees / 90)) & 3 : 0;
}

}  // namespace

void read_file(std::span<const std::byte> file, FileReceiver receiver) {
  av_log_set_level(AV_LOG_QUIET);
  Cursor cursor{file};
  const Input input = open_input(cursor);
  const Container container = open_container(input.get());
  const int index = av_find_best_stream(container.get(), AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
  if (index < 0) fail(ErrorKind::damaged, "it has no video stream");
  AVStream* stream = container->streams[index];
  CheckedDecoder decoder(stream->codecpar->codec_id, stream->codecpar, {});

  const int quarter_turns = quarter_turns_of(*stream);
  const AVRational rate = av_guess_frame_rate(container.get(), stream, nullptr);
  const double start = stream->start_time == AV_NOPTS_VALUE ? 0 : static_cast<double>(stream->start_time);
  int64_t count = 0;
  const auto give = [&](const DecodedPicture& picture, int64_t time) {
    // A bare stream has no times.
    const double seconds = time != AV_NOPTS_VALUE ? (static_cast<double>(time) - start) * av_q2d(stream->time_base)
                           : rate.num > 0         ? static_cast<double>(count) / av_q2d(rate)
                                                  : 0;
    ++count;
    receiver({picture, seconds, quarter_turns});
  };
  const auto give_decoded = [&](const AVFrame& source, const DecodedPicture& picture) { give(picture, source.pts); };

  const OwnedPacket packet(allocated(av_packet_alloc()));
  int status = 0;
  for (; (status = av_read_frame(container.get(), packet.get())) >= 0; av_packet_unref(packet.get())) {
    if (packet->stream_index != index || packet->size == 0) continue;
    if (const std::string error = decoder.decode(*packet, nullptr, give_decoded); !error.empty()) {
      give({.error = error}, packet->pts);
    }
  }
  decoder.finish(give_decoded);
  if (status != AVERROR_EOF) check(status, "read it to its end", ErrorKind::damaged);
  if (count == 0) fail(ErrorKind::damaged, "it holds no picture");
}

}  // namespace jumar::media::ffmpeg
