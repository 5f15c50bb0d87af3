#include "base/file.h"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <optional>
#include <system_error>

#include "base/environment.h"
#include "base/error.h"
#include "base/foreign_file.h"
#include "base/memory.h"

namespace jumar {
namespace {

thread_local ProtectedInputs* protected_inputs = nullptr;

std::optional<std::pair<uint64_t, uint64_t>> identity_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return std::nullopt;
  return {{status.st_dev, status.st_ino}};
}

std::pair<int64_t, int64_t> modification_time(const struct stat& status) {
  return {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

std::string read_stream(int descriptor, const std::string& path) {
  std::string content;
  char block[1 << 16];
  while (const ssize_t count = read(descriptor, block, sizeof block)) {
    if (count < 0 && errno != EINTR) fail_with_errno("read", path);
    require_room(2 * content.size());  // it is copied once more
    if (count > 0) content.append(block, count);
  }
  return content;
}

}  // namespace

void fail_with_errno(std::string_view action, const std::string& path) {
  const int code = errno;
  fail(code == ENOMEM ? ErrorKind::out_of_memory : ErrorKind::io, "cannot {} '{}': {}", action, path,
       std::generic_category().message(code));
}

InputFile::InputFile(std::string path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail_with_errno("open", path_);
  try {
    struct stat status{};
    if (fstat(descriptor_, &status) != 0) fail_with_errno("read", path_);
    if (S_ISDIR(status.st_mode)) fail(ErrorKind::io, "cannot read '{}': it is a folder", path_);
    if (S_ISFIFO(status.st_mode)) piped_ = read_stream(descriptor_, path_);
    size_ = S_ISFIFO(status.st_mode) ? piped_.size() : status.st_size;
    modified_ = modification_time(status);
    ProtectedInputs::add(path_);
  } catch (...) {
    close(descriptor_);
    throw;
  }
}

InputFile::~InputFile() { close(descriptor_); }

void InputFile::read(uint64_t offset, std::span<std::byte> target) const {
  if (target.empty()) return;
  if (!piped_.empty()) {
    piped_.copy(reinterpret_cast<char*>(target.data()), target.size(), offset);
    return;
  }
  while (!target.empty()) {
    const ssize_t count = pread(descriptor_, target.data(), target.size(), static_cast<off_t>(offset));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) fail_with_errno("read", path_);
    if (count < 0) continue;
    target = target.subspan(count);
    offset += count;
  }
  // Copying over a file empties it and fills it again, so full reads alone could still mix the two.
  struct stat status{};
  if (fstat(descriptor_, &status) != 0) fail_with_errno("read", path_);
  if (!target.empty() || modification_time(status) != modified_) {
    fail(ErrorKind::io, "cannot read '{}': it changed while it was being read. Try again once it is written", path_);
  }
}

std::string InputFile::start() const {
  std::string bytes(std::min<uint64_t>(size_, kIdentifyingBytes), '\0');
  read(0, std::as_writable_bytes(std::span(bytes)));
  return bytes;
}

std::shared_ptr<const FileContent> FileContent::open(const std::string& path) {
  return std::make_shared<const FileContent>(InputFile(path));
}

FileContent::FileContent(const InputFile& file) : size_(file.size()), data_(allocate(size_)) {
  file.read(0, {data_.get(), size_});
}

ProtectedInputs::ProtectedInputs() : outer_(std::exchange(protected_inputs, this)) {}

ProtectedInputs::~ProtectedInputs() { protected_inputs = outer_; }

void ProtectedInputs::add(const std::string& path) {
  if (protected_inputs == nullptr) return;
  if (const auto identity = identity_of(path)) protected_inputs->files_.insert(*identity);
}

void ProtectedInputs::refuse(const std::string& output) {
  if (protected_inputs == nullptr) return;
  const auto identity = identity_of(output);
  require(!identity || !protected_inputs->files_.contains(*identity),
          "'{}' is an input of this command, and would be lost: choose another output", output);
}

std::string expand_home(const std::string& path) {
  if (!path.starts_with('~')) return path;
  const size_t end = std::min(path.find('/'), path.size());
  if (const auto home = environment("HOME"); home && end == 1) return *home + path.substr(end);
  passwd entry{};
  passwd* found = nullptr;
  char buffer[4096];
  if (end == 1) {
    getpwuid_r(getuid(), &entry, buffer, sizeof buffer, &found);
    require(found != nullptr, "'{}' starts with ~, but HOME is not set", path);
  } else {
    getpwnam_r(path.substr(1, end - 1).c_str(), &entry, buffer, sizeof buffer, &found);
  }
  return found != nullptr ? found->pw_dir + path.substr(end) : path;
}

std::string cache_folder() {
  if (const auto cache = environment("XDG_CACHE_HOME"); cache && cache->starts_with('/')) return *cache + "/jumar";
  const std::optional<std::string> home = environment("HOME");
  return home ? *home + "/.cache/jumar" : "";
}

std::string make_folder(const std::string& path) {
  std::string expanded = expand_home(path);
  std::error_code error;
  std::filesystem::create_directories(expanded, error);
  if (error) fail(ErrorKind::io, "cannot make the folder '{}': {}", expanded, error.message());
  return expanded;
}

}  // namespace jumar
