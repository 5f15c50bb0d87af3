#include "picture_feed.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "base/file.h"
#include "base/log.h"
#include "base/stopwatch.h"
#include "media/video/video.h"
#include "report.h"

namespace jumar::cli {
namespace {

namespace fs = std::filesystem;

// Unwinds the worker when nobody is left to take its pictures.
struct Abandoned {};

std::string lower_case_extension(const fs::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

std::vector<std::string> pictures_below(const std::string& folder) {
  std::vector<std::string> paths;
  int64_t others = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string extension = lower_case_extension(entry->path());
    std::error_code unreadable;  // such a picture is reported when it is read
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_directory(unreadable)) {
      continue;
    } else if (extension == ".jpg" || extension == ".jpeg" || extension == ".jfif" || extension == ".png") {
      paths.push_back(entry->path());
    } else {
      ++others;
    }
  }
  if (error) fail(ErrorKind::io, "cannot list all of '{}': {}", folder, error.message());
  require(!paths.empty(), "'{}' holds no .jpg, .jpeg, .jfif or .png files", folder);
  if (others > 0)
    log(LogLevel::warning, "skipping {} in '{}' not named as JPEG or PNG", counted(others, "file"), folder);
  std::ranges::sort(paths);
  return paths;
}

std::vector<FedPicture> list_files(const std::vector<std::string>& arguments) {
  std::vector<FedPicture> results;
  for (const std::string& argument : arguments) {
    std::error_code missing;
    try {
      for (const std::string& path :
           fs::is_directory(argument, missing) ? pictures_below(argument) : std::vector{argument}) {
        results.push_back({path});
      }
    } catch (const Error& error) {
      results.push_back({argument, error.what()});
    }
  }
  return results;
}

}  // namespace

std::string FedPicture::name() const {
  return frame ? fmt::format("{}, frame {} at {:.2f} s", path, *frame, seconds) : path;
}

PictureFeed::PictureFeed(const std::vector<std::string>& arguments, const PictureInput& input)
    : input_(input), files_(list_files(arguments)), worker_(&PictureFeed::work, this) {}

PictureFeed::~PictureFeed() {
  {
    const std::lock_guard lock(mutex_);
    is_abandoned_ = true;
    changed_.notify_all();
  }
  worker_.join();
}

std::vector<FedPicture> PictureFeed::next_batch() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return is_done_ || std::ssize(ready_) >= input_.batch(); });
  if (ready_.empty() && failure_) std::rethrow_exception(failure_);
  const auto end = ready_.begin() + std::min(input_.batch(), std::ssize(ready_));
  std::vector<FedPicture> batch(std::make_move_iterator(ready_.begin()), std::make_move_iterator(end));
  ready_.erase(ready_.begin(), end);
  changed_.notify_all();
  return batch;
}

void PictureFeed::work() {
  std::exception_ptr failure;
  try {
    for (size_t index = 0; index < files_.size(); ++index) {
      FedPicture picture = files_[index];
      picture.file = index;
      picture.error.empty() ? read(std::move(picture)) : push(std::move(picture));
    }
  } catch (...) {
    failure = std::current_exception();
  }
  const std::lock_guard lock(mutex_);
  failure_ = failure;
  is_done_ = true;
  changed_.notify_all();
}

void PictureFeed::read(FedPicture picture) {
  Stopwatch watch;
  const auto finish = [&](FedPicture item, Tensor tensor) {
    item.tensor = std::move(tensor);
    item.preprocess_ms = watch.milliseconds();
    push(std::move(item));
    watch = {};
  };
  std::shared_ptr<const MappedFile> file;
  try {
    file = MappedFile::open(picture.path);
    if (!media::is_video(file->bytes())) return finish(picture, input_.prepare(file->bytes()));
    int64_t count = 0;
    media::read_video(file->bytes(), [&](const media::FilePicture& decoded) {
      FedPicture item = picture;
      item.frame = count++;
      item.seconds = decoded.seconds;
      if (decoded.error.empty()) return finish(std::move(item), input_.prepare(decoded.frame, decoded.quarter_turns));
      item.error = fmt::format("cannot read frame {} of '{}': {}", *item.frame, item.path, decoded.error);
      finish(std::move(item), {});
    });
  } catch (const Error& error) {
    picture.error = file ? fmt::format("cannot read '{}': {}", picture.path, error.what()) : error.what();
    push(std::move(picture));
  }
}

void PictureFeed::push(FedPicture picture) {
  // Video frames differ in how long they take, so a few more than a batch are kept ready.
  constexpr int64_t kSpare = 3;
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return is_abandoned_ || std::ssize(ready_) < input_.batch() + kSpare; });
  if (is_abandoned_) throw Abandoned();
  ready_.push_back(std::move(picture));
  changed_.notify_all();
}

}  // namespace jumar::cli
