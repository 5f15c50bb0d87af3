// The caller's thread sends frames to a decoding channel. Its callback finds and draws the boxes, and sends the picture
// to an encoding channel, whose callback writes the file. So decoding overlaps with the model.
#include "video.h"

#include <atomic>
#include <cstdio>
#include <exception>
#include <thread>

#include "video_file.h"

namespace {

constexpr uint32_t kKeyFrameInterval = 30;

// Runs a channel's callbacks.
class CallbackThread {
 public:
  CallbackThread() {
    aclrtContext context = nullptr;
    check(aclrtGetCurrentContext(&context));
    thread_ = std::thread([this, context] {
      aclrtSetCurrentContext(context);
      while (!is_done_) aclrtProcessReport(100);
    });
  }
  ~CallbackThread() {
    is_done_ = true;
    thread_.join();
  }

  uint64_t id() { return static_cast<uint64_t>(thread_.native_handle()); }

  // No exception may leave a callback, so the first one is kept for the sender.
  template <typename Body>
  void attempt(const Body& body) {
    try {
      if (!has_failed_) body();
    } catch (...) {
      failure_ = std::current_exception();
      has_failed_ = true;
    }
  }
  void rethrow() const {
    if (has_failed_) std::rethrow_exception(failure_);
  }

 private:
  std::atomic<bool> is_done_{false};
  std::atomic<bool> has_failed_{false};
  std::exception_ptr failure_;
  std::thread thread_;
};

class Encoder {
 public:
  Encoder(const std::string& path, const VideoInput& like) : file_(path, like) {
    check(aclvencSetChannelDescThreadId(channel_.get(), thread_.id()));
    check(aclvencSetChannelDescCallback(channel_.get(), on_frame));
    check(aclvencSetChannelDescEnType(channel_.get(), H264_HIGH_LEVEL));
    check(aclvencSetChannelDescPicFormat(channel_.get(), PIXEL_FORMAT_YUV_SEMIPLANAR_420));
    check(aclvencSetChannelDescPicWidth(channel_.get(), like.width()));
    check(aclvencSetChannelDescPicHeight(channel_.get(), like.height()));
    check(aclvencSetChannelDescKeyFrameInterval(channel_.get(), kKeyFrameInterval));
    check(aclvencCreateChannel(channel_.get()));
  }
  ~Encoder() { aclvencDestroyChannel(channel_.get()); }

  void send(const Image& image) {
    thread_.rethrow();
    check(aclvencSendFrame(channel_.get(), image.desc.get(), nullptr, config_.get(), this));
  }

  void finish() {
    check(aclvencSetFrameConfigEos(config_.get(), 1));
    check(aclvencSendFrame(channel_.get(), nullptr, nullptr, config_.get(), nullptr));
    thread_.rethrow();
    file_.close();
  }

 private:
  static void on_frame(acldvppPicDesc* /*input*/, acldvppStreamDesc* output, void* encoder) {
    auto& self = *static_cast<Encoder*>(encoder);
    self.thread_.attempt([&] {
      check(static_cast<aclError>(acldvppGetStreamDescRetCode(output)));
      std::vector<uint8_t> frame(acldvppGetStreamDescSize(output));
      check(aclrtMemcpy(frame.data(), frame.size(), acldvppGetStreamDescData(output), frame.size(),
                        ACL_MEMCPY_DEVICE_TO_HOST));
      self.file_.write(std::move(frame), self.frames_++ % kKeyFrameInterval == 0);
    });
  }

  VideoOutput file_;
  int64_t frames_ = 0;
  CallbackThread thread_;
  Owned<aclvencFrameConfig, aclvencDestroyFrameConfig> config_{aclvencCreateFrameConfig()};
  Owned<aclvencChannelDesc, aclvencDestroyChannelDesc> channel_{aclvencCreateChannelDesc()};
};

class Decoder {
 public:
  Decoder(const VideoInput& file, Detector& detector, Encoder& encoder)
      : file_(file), detector_(detector), encoder_(encoder) {
    check(aclvdecSetChannelDescThreadId(channel_.get(), thread_.id()));
    check(aclvdecSetChannelDescCallback(channel_.get(), on_picture));
    check(aclvdecSetChannelDescEnType(channel_.get(), file.is_h265() ? H265_MAIN_LEVEL : H264_HIGH_LEVEL));
    check(aclvdecSetChannelDescOutPicFormat(channel_.get(), PIXEL_FORMAT_YUV_SEMIPLANAR_420));
    check(aclvdecCreateChannel(channel_.get()));
  }
  ~Decoder() { aclvdecDestroyChannel(channel_.get()); }

  void send(const std::vector<uint8_t>& bytes) {
    thread_.rethrow();
    auto frame =
        std::make_unique<Frame>(Frame{this, upload(bytes.data(), bytes.size()), {file_.width(), file_.height()}});
    check(acldvppSetStreamDescData(frame->desc.get(), frame->encoded.get()));
    check(acldvppSetStreamDescSize(frame->desc.get(), static_cast<uint32_t>(bytes.size())));
    check(aclvdecSendFrame(channel_.get(), frame->desc.get(), frame->image.desc.get(), nullptr, frame.get()));
    static_cast<void>(frame.release());  // to the callback
  }

  void finish() {
    const StreamDesc end(acldvppCreateStreamDesc());
    check(acldvppSetStreamDescEos(end.get(), 1));
    check(aclvdecSendFrame(channel_.get(), end.get(), nullptr, nullptr, nullptr));
    thread_.rethrow();
  }

 private:
  using StreamDesc = Owned<acldvppStreamDesc, acldvppDestroyStreamDesc>;
  struct Frame {
    Decoder* decoder;
    Memory encoded;
    Image image;
    StreamDesc desc{acldvppCreateStreamDesc()};
  };

  static void on_picture(acldvppStreamDesc* /*input*/, acldvppPicDesc* output, void* sent) {
    const std::unique_ptr<Frame> frame(static_cast<Frame*>(sent));
    Decoder& self = *frame->decoder;
    const std::string prefix = "frame " + std::to_string(self.frames_++) + ": ";
    if (acldvppGetPicDescRetCode(output) != 0) {
      std::fprintf(stderr, "%sleft out, as it cannot be decoded\n", prefix.c_str());
      return;
    }
    self.thread_.attempt([&] {
      self.detector_.annotate(frame->image, prefix);
      self.encoder_.send(frame->image);
    });
  }

  const VideoInput& file_;
  Detector& detector_;
  Encoder& encoder_;
  int64_t frames_ = 0;
  CallbackThread thread_;
  Owned<aclvdecChannelDesc, aclvdecDestroyChannelDesc> channel_{aclvdecCreateChannelDesc()};
};

}  // namespace

void annotate_video(Detector& detector, const std::string& input, const std::string& output) {
  VideoInput file(input);
  Encoder encoder(output, file);
  Decoder decoder(file, detector, encoder);
  for (std::vector<uint8_t> frame; !(frame = file.next_frame()).empty();) decoder.send(frame);
  decoder.finish();
  encoder.finish();
}
