// Reading whole files, and writing them so that a reader never sees half of one. Failures name the path and the cause.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace jumar {

// A file's bytes, mapped read-only. A pipe is read into memory instead.
class MappedFile {
 public:
  static std::shared_ptr<const MappedFile> open(const std::string& path);
  ~MappedFile();
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;

  std::span<const std::byte> bytes() const { return bytes_; }

  // Gives back the memory behind a part of a mapped file that has been copied or packed. Reading it again still works.
  // It does nothing to other memory.
  static void release(std::span<const std::byte> part);

 private:
  MappedFile() = default;

  std::span<const std::byte> bytes_;
  std::shared_ptr<std::byte> copy_;
};

// The file as UTF-8 without a byte-order mark. UTF-16 with a mark, as Windows tools write it, is converted.
std::string read_text_file(const std::string& path);

// Writes to a temporary file beside `path`, which commit() renames. Without a commit, nothing is left behind and an
// earlier file of that name stays as it was.
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  void write(std::span<const std::byte> bytes);
  void write(std::string_view text) { write(std::as_bytes(std::span(text))); }
  void commit();

 private:
  std::string path_;
  std::string temporary_path_;
  bool temporary_is_named_ = false;
  int descriptor_ = -1;
};

}  // namespace jumar
