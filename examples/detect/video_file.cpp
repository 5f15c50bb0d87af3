#include "video_file.h"

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavcodec/bsf.h>
#include <libavformat/avformat.h>
}

#include <algorithm>
#include <stdexcept>

namespace {

int checked(int status, const std::string& action) {
  char text[AV_ERROR_MAX_STRING_SIZE];
  if (status < 0) throw std::runtime_error("cannot " + action + ": " + av_make_error_string(text, sizeof text, status));
  return status;
}

std::shared_ptr<AVPacket> make_packet() {
  return {av_packet_alloc(), [](AVPacket* packet) { av_packet_free(&packet); }};
}

}  // namespace

VideoInput::VideoInput(const std::string& path) {
  av_log_set_level(AV_LOG_FATAL);
  const std::string action = "read '" + path + "' as a video";
  AVFormatContext* file = nullptr;
  checked(avformat_open_input(&file, ("file:" + path).c_str(), nullptr, nullptr), action);
  file_.reset(file, [](AVFormatContext* opened) { avformat_close_input(&opened); });
  checked(avformat_find_stream_info(file, nullptr), action);
  stream_ = file->streams[checked(av_find_best_stream(file, AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0), action)];
  if (!is_h265() && stream_->codecpar->codec_id != AV_CODEC_ID_H264) {
    throw std::runtime_error("'" + path + "' is not JPEG, PNG, H.264 or H.265");
  }
  stream_->avg_frame_rate = av_guess_frame_rate(file, stream_, nullptr);

  AVBSFContext* filter = nullptr;
  checked(av_bsf_alloc(av_bsf_get_by_name(is_h265() ? "hevc_mp4toannexb" : "h264_mp4toannexb"), &filter), action);
  filter_.reset(filter, [](AVBSFContext* made) { av_bsf_free(&made); });
  checked(avcodec_parameters_copy(filter->par_in, stream_->codecpar), action);
  checked(av_bsf_init(filter), action);
}

bool VideoInput::is_h265() const { return stream_->codecpar->codec_id == AV_CODEC_ID_HEVC; }
uint32_t VideoInput::width() const { return stream_->codecpar->width; }
uint32_t VideoInput::height() const { return stream_->codecpar->height; }

std::vector<uint8_t> VideoInput::next_frame() {
  for (;;) {
    const auto packet = make_packet();
    const int status = av_read_frame(file_.get(), packet.get());
    if (status == AVERROR_EOF) return {};
    checked(status, "read the video");
    if (packet->stream_index != stream_->index || packet->size == 0) continue;
    checked(av_bsf_send_packet(filter_.get(), packet.get()), "read the video");
    checked(av_bsf_receive_packet(filter_.get(), packet.get()), "read the video");
    return {packet->data, packet->data + packet->size};
  }
}

VideoOutput::VideoOutput(const std::string& path, const VideoInput& like) {
  const std::string action = "write a video to '" + path + "'";
  AVFormatContext* file = nullptr;
  checked(avformat_alloc_output_context2(&file, nullptr, nullptr, path.c_str()), action);
  file_.reset(file, [](AVFormatContext* opened) {
    avio_closep(&opened->pb);
    avformat_free_context(opened);
  });
  if (avformat_query_codec(file->oformat, AV_CODEC_ID_H264, FF_COMPLIANCE_NORMAL) == 0) {
    throw std::runtime_error("cannot " + action + ": name it .mp4, .mkv or .h264");
  }
  checked(avio_open(&file->pb, ("file:" + path).c_str(), AVIO_FLAG_WRITE), action);
  stream_ = avformat_new_stream(file, nullptr);
  stream_->avg_frame_rate = like.stream().avg_frame_rate.num > 0 ? like.stream().avg_frame_rate : AVRational{25, 1};
  stream_->time_base = av_inv_q(stream_->avg_frame_rate);
  AVCodecParameters& parameters = *stream_->codecpar;
  const AVCodecParameters& source = *like.stream().codecpar;
  parameters.codec_type = AVMEDIA_TYPE_VIDEO;
  parameters.codec_id = AV_CODEC_ID_H264;
  parameters.width = source.width;
  parameters.height = source.height;
  parameters.color_range = source.color_range;
  parameters.color_space = source.color_space;
  parameters.color_primaries = source.color_primaries;
  parameters.color_trc = source.color_trc;
}

void VideoOutput::write(std::vector<uint8_t> frame, bool is_key_frame) {
  const int size = static_cast<int>(frame.size());
  if (frames_ == 0) {
    // A container's header needs the parameter sets, and the first frame starts with them.
    stream_->codecpar->extradata = static_cast<uint8_t*>(av_mallocz(size + AV_INPUT_BUFFER_PADDING_SIZE));
    stream_->codecpar->extradata_size = size;
    std::copy(frame.begin(), frame.end(), stream_->codecpar->extradata);
    checked(avformat_write_header(file_.get(), nullptr), "write the video");
  }
  const auto packet = make_packet();
  packet->data = frame.data();
  packet->size = size;
  packet->flags = is_key_frame ? AV_PKT_FLAG_KEY : 0;
  packet->pts = packet->dts = frames_++;
  packet->duration = 1;
  av_packet_rescale_ts(packet.get(), av_inv_q(stream_->avg_frame_rate), stream_->time_base);
  checked(av_interleaved_write_frame(file_.get(), packet.get()), "write the video");
}

void VideoOutput::close() {
  if (frames_ == 0) throw std::runtime_error("the video has no picture");
  checked(av_write_trailer(file_.get()), "write the video");
}
