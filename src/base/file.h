// Reading files, and writing them so that nothing is lost. Failures name the path and the cause.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace jumar {

// A file that is open for reading. None is ever mapped: Linux kills a process whose mapped file shrinks.
class InputFile {
 public:
  // A pipe is read to its end here.
  explicit InputFile(std::string path);
  ~InputFile();
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;

  uint64_t size() const { return size_; }
  // Fills `target`, which must end within size(). Fails if the file has changed since it was opened. Thread-safe.
  void read(uint64_t offset, std::span<std::byte> target) const;
  // As much of the start as identify_file() looks at.
  std::string start() const;

 private:
  std::string path_;
  int descriptor_;
  uint64_t size_ = 0;
  std::pair<int64_t, int64_t> modified_;  // seconds and nanoseconds
  std::string piped_;
};

// A whole file in memory.
class FileContent {
 public:
  static std::shared_ptr<const FileContent> open(const std::string& path);
  explicit FileContent(const InputFile& file);

  std::span<const std::byte> bytes() const { return {data_.get(), size_}; }

 private:
  size_t size_;
  std::shared_ptr<std::byte> data_;
};

// The text of a file in UTF-8, or in UTF-16 with a byte-order mark, as UTF-8 with no mark and with '\n' for CR and
// CRLF. Any other encoding is refused.
std::string read_text_file(const std::string& path);
// The same for a format whose parser judges the bytes itself: those that are not UTF-8 stay as they are.
std::string read_unchecked_text_file(const std::string& path);

// Writes to a temporary file, which commit() puts in the place of `path`. Without a commit, nothing is left behind and
// an earlier file stays as it was. That file's permissions are kept, a symbolic link is followed, and a pipe or a
// device is written directly. A file that is read-only, or among the ProtectedInputs, is refused.
class AtomicFile {
 public:
  explicit AtomicFile(const std::string& path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

 private:
  std::string path_;
  std::string target_;          // where the links end
  std::string temporary_path_;  // empty when writing directly
  bool temporary_is_named_ = false;
  int descriptor_ = -1;
};

// While one lives, its thread cannot write over a file that it has opened for reading, under whatever name. So a
// command need not know beforehand which files a model is made of.
class ProtectedInputs {
 public:
  ProtectedInputs();
  ~ProtectedInputs();
  ProtectedInputs(const ProtectedInputs&) = delete;
  ProtectedInputs& operator=(const ProtectedInputs&) = delete;

  // For a file that is read later, or by other means. Both do nothing on a thread that has no ProtectedInputs.
  static void add(const std::string& path);
  static void refuse(const std::string& output);  // if it is one of them

 private:
  ProtectedInputs* outer_;
  std::set<std::pair<uint64_t, uint64_t>> files_;  // by device and inode
};

// Puts the home folder for a leading "~" or "~user". A shell leaves those alone in --output=~/m, and so does a
// configuration file. AtomicFile and make_folder() do this themselves.
std::string expand_home(const std::string& path);

// Where Jumar keeps what it can make again: in XDG_CACHE_HOME or ~/.cache. Empty if neither is known.
std::string cache_folder();

// Makes those above it too, and gives the expanded path.
std::string make_folder(const std::string& path);

// Fails as the current errno says: "cannot ACTION 'PATH': ...".
[[noreturn]] void fail_with_errno(std::string_view action, const std::string& path);

}  // namespace jumar
