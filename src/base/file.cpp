#include "base/file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <map>
#include <mutex>
#include <system_error>

#include "base/error.h"
#include "base/memory.h"

namespace jumar {
namespace {

// A prototxt of 100,000 layers has some 20 MB.
constexpr size_t kLongestText = size_t{256} << 20;

// The live mappings: the end of each by its start.
struct Mappings {
  std::mutex mutex;
  std::map<uintptr_t, uintptr_t> ends;
};

Mappings& mappings() {
  static auto* const all = new Mappings;  // never destroyed: a static model may hold a file
  return *all;
}

[[noreturn]] void fail_with_errno(std::string_view action, const std::string& path) {
  const int code = errno;
  fail(code == ENOMEM ? ErrorKind::out_of_memory : ErrorKind::io, "cannot {} '{}': {}", action, path,
       std::generic_category().message(code));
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

void append_utf8(std::string& text, uint32_t point) {
  constexpr uint32_t kLeads[] = {0x00, 0xc0, 0xe0, 0xf0};
  const int trailing =
      static_cast<int>(point >= 0x80) + static_cast<int>(point >= 0x800) + static_cast<int>(point >= 0x10000);
  text += static_cast<char>(kLeads[trailing] | (point >> (6 * trailing)));
  for (int index = trailing - 1; index >= 0; --index) text += static_cast<char>(0x80 | ((point >> (6 * index)) & 0x3f));
}

std::string from_utf16(std::string_view bytes, bool big_endian) {
  const auto unit = [&](size_t at) {
    const uint32_t first = static_cast<uint8_t>(bytes[at]);
    const uint32_t second = static_cast<uint8_t>(bytes[at + 1]);
    return big_endian ? (first << 8) | second : (second << 8) | first;
  };
  std::string text;
  for (size_t at = 0; at + 1 < bytes.size(); at += 2) {
    uint32_t point = unit(at);
    if ((point & 0xfc00) == 0xd800 && at + 3 < bytes.size()) {
      at += 2;
      point = 0x10000 + ((point & 0x3ff) << 10) + (unit(at) & 0x3ff);
    }
    append_utf8(text, point);
  }
  return text;
}

}  // namespace

std::shared_ptr<const MappedFile> MappedFile::open(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail_with_errno("open", path);
  const auto close_descriptor = [](const int* open_descriptor) { close(*open_descriptor); };
  const std::unique_ptr<const int, decltype(close_descriptor)> closer(&descriptor, close_descriptor);

  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail_with_errno("read", path);
  if (S_ISDIR(status.st_mode)) fail(ErrorKind::io, "cannot read '{}': it is a folder", path);

  std::shared_ptr<MappedFile> file(new MappedFile);
  if (S_ISFIFO(status.st_mode)) {
    const std::string content = read_stream(descriptor, path);
    file->copy_ = allocate(content.size());
    std::memcpy(file->copy_.get(), content.data(), content.size());
    file->bytes_ = {file->copy_.get(), content.size()};
  } else if (status.st_size > 0) {
    void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
    if (start == MAP_FAILED) fail_with_errno("read", path);
    file->bytes_ = {static_cast<const std::byte*>(start), static_cast<size_t>(status.st_size)};
    const std::scoped_lock lock(mappings().mutex);
    mappings().ends[reinterpret_cast<uintptr_t>(start)] = reinterpret_cast<uintptr_t>(start) + status.st_size;
  }
  return file;
}

MappedFile::~MappedFile() {
  if (copy_ || bytes_.empty()) return;
  const std::scoped_lock lock(mappings().mutex);
  mappings().ends.erase(reinterpret_cast<uintptr_t>(bytes_.data()));
  munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

void MappedFile::release(std::span<const std::byte> part) {
  static const auto page = static_cast<uintptr_t>(sysconf(_SC_PAGESIZE));
  constexpr size_t kWorthACall = size_t{64} << 10;
  if (part.size() < kWorthACall) return;
  const auto start = reinterpret_cast<uintptr_t>(part.data());
  const std::scoped_lock lock(mappings().mutex);
  const auto next = mappings().ends.upper_bound(start);
  if (next == mappings().ends.begin() || start + part.size() > std::prev(next)->second) return;
  madvise(const_cast<std::byte*>(part.data() - start % page), part.size() + start % page, MADV_DONTNEED);
}

std::string read_text_file(const std::string& path) {
  const auto file = MappedFile::open(path);
  const std::string_view text(reinterpret_cast<const char*>(file->bytes().data()), file->bytes().size());
  if (text.size() > kLongestText) {
    fail(ErrorKind::unsupported, "'{}' has {} bytes, and the limit for a text file is {} MB", path, text.size(),
         kLongestText >> 20);
  }
  if (text.starts_with("\xef\xbb\xbf")) return std::string(text.substr(3));
  if (text.starts_with("\xff\xfe")) return from_utf16(text.substr(2), false);
  if (text.starts_with("\xfe\xff")) return from_utf16(text.substr(2), true);
  return std::string(text);
}

AtomicFile::AtomicFile(std::string path) : path_(std::move(path)) {
  static std::atomic<int> serial = 0;
  const std::string folder = path_.substr(0, path_.rfind('/') + 1);
  temporary_path_ = fmt::format("{}.jumar-{}-{}.tmp", folder, getpid(), serial++);
  // A file without a name vanishes even when the process is killed. Not every file system offers one.
  if (access("/proc/self/fd", X_OK) == 0) {
    descriptor_ = ::open(folder.empty() ? "." : folder.c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, 0666);
  }
  if (descriptor_ < 0) {
    descriptor_ = ::open(temporary_path_.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, 0666);
    if (descriptor_ < 0) fail_with_errno("write", path_);
    temporary_is_named_ = true;
  }
}

AtomicFile::~AtomicFile() {
  close(descriptor_);
  if (temporary_is_named_) unlink(temporary_path_.c_str());
}

void AtomicFile::write(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno != EINTR) fail_with_errno("write", path_);
    if (count > 0) bytes = bytes.subspan(count);
  }
}

void AtomicFile::commit() {
  if (fsync(descriptor_) != 0) fail_with_errno("write", path_);
  if (!temporary_is_named_) {
    const std::string handle = fmt::format("/proc/self/fd/{}", descriptor_);
    if (linkat(AT_FDCWD, handle.c_str(), AT_FDCWD, temporary_path_.c_str(), AT_SYMLINK_FOLLOW) != 0) {
      fail_with_errno("write", path_);
    }
    temporary_is_named_ = true;
  }
  if (rename(temporary_path_.c_str(), path_.c_str()) != 0) fail_with_errno("write", path_);
  temporary_is_named_ = false;
}

}  // namespace jumar
