// Takes encoded frames out of a video file, and puts them into one, with FFmpeg's libavformat.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

struct AVBSFContext;
struct AVFormatContext;
struct AVStream;

class VideoInput {
 public:
  explicit VideoInput(const std::string& path);

  const AVStream& stream() const { return *stream_; }
  bool is_h265() const;
  uint32_t width() const;
  uint32_t height() const;
  // With start codes, as a decoding channel takes it. Empty at the end.
  std::vector<uint8_t> next_frame();

 private:
  std::shared_ptr<AVFormatContext> file_;
  std::shared_ptr<AVBSFContext> filter_;
  AVStream* stream_ = nullptr;
};

// H.264 with the size, the colours and the average frame rate of `like`. The name's extension chooses the container.
class VideoOutput {
 public:
  VideoOutput(const std::string& path, const VideoInput& like);

  void write(std::vector<uint8_t> frame, bool is_key_frame);
  void close();

 private:
  std::shared_ptr<AVFormatContext> file_;
  AVStream* stream_ = nullptr;
  int64_t frames_ = 0;
};
