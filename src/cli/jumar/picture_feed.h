// The pictures of files, folders and videos as a model's inputs, in order. A thread prepares the next ones while the
// model runs.
#pragma once

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "picture_input.h"

namespace jumar::cli {

struct FedPicture {
  std::string path;
  std::string error;  // if there is one, there is no tensor
  size_t file = 0;    // its index among all files
  std::optional<int64_t> frame;
  double seconds = 0;  // of a frame, from the start of its video
  Tensor tensor;
  double preprocess_ms = 0;

  std::string name() const;
};

class PictureFeed {
 public:
  // `input` must outlive the feed.
  PictureFeed(const std::vector<std::string>& arguments, const PictureInput& input);
  ~PictureFeed();
  PictureFeed(const PictureFeed&) = delete;
  PictureFeed& operator=(const PictureFeed&) = delete;

  size_t files() const { return files_.size(); }
  // A whole batch, or what is left.
  std::vector<FedPicture> next_batch();

 private:
  void work();
  void read(FedPicture picture);
  void push(FedPicture picture);

  const PictureInput& input_;
  std::vector<FedPicture> files_;

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<FedPicture> ready_;
  bool is_done_ = false;
  bool is_abandoned_ = false;
  std::exception_ptr failure_;
  std::thread worker_;
};

}  // namespace jumar::cli
