#include "engine/tuning/bank.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>

#include "base/cpu_name.h"
#include "base/environment.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"

namespace jumar {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kMagic = "jumar tuning bank ";
constexpr std::string_view kFirstLine = "jumar tuning bank 1\n";
constexpr size_t kMostBytes = size_t{64} << 20;

// A release and a CPU. One file may serve several of each, as in a shared home folder.
using Machine = std::pair<std::string, std::string>;
using Sections = std::map<Machine, KernelPicks>;

Machine this_machine() { return {JUMAR_VERSION, cpu_name()}; }

std::string bank_path() {
  if (std::optional<std::string> path = environment("JUMAR_TUNING_BANK")) return expand_home(*path);
  return cache_folder().empty() ? "" : cache_folder() + "/tuning-bank";
}

// 64-bit FNV-1a.
std::string checksum_line(std::string_view text) {
  uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return fmt::format("checksum\t{:016x}\n", hash);
}

std::vector<std::string> fields_of(std::string_view line) {
  std::vector<std::string> fields(1);
  for (const char letter : line) {
    if (letter == '\t') {
      fields.emplace_back();
    } else {
      fields.back() += letter;
    }
  }
  return fields;
}

// Fails as `damaged` for what was a bank of this format, and as `unsupported` for a file that may be of use to others.
Sections parse(std::string_view text) {
  if (!text.starts_with(kFirstLine) && !kFirstLine.starts_with(text)) {
    if (trim(text.substr(0, text.find('\n'))) == trim(kFirstLine)) fail(ErrorKind::damaged, "it is damaged at line 1");
    fail(ErrorKind::unsupported, "{}", text.starts_with(kMagic) ? "it is of a later format" : "it is no tuning bank");
  }
  const size_t end = text.rfind("\nchecksum\t") + 1;
  if (end < kFirstLine.size() || trim(text.substr(end)) != trim(checksum_line(text.substr(0, end)))) {
    fail(ErrorKind::damaged, "it is damaged: its checksum is wrong");
  }
  Sections sections;
  KernelPicks* section = nullptr;
  for (size_t start = kFirstLine.size(), number = 2; start < end; start = text.find('\n', start) + 1, ++number) {
    const std::vector<std::string> fields = fields_of(text.substr(start, text.find('\n', start) - start));
    if (fields[0] == "for" && fields.size() == 3) {
      section = &sections[{fields[1], fields[2]}];
    } else if (fields[0] == "pick" && fields.size() == 5 && !fields[1].empty() && section != nullptr) {
      (*section)[fields[1]] = {fields[2], fields[3], fields[4]};
    } else {
      fail(ErrorKind::damaged, "it is damaged at line {}", number);
    }
  }
  return sections;
}

std::string to_text(const Sections& sections) {
  std::string text(kFirstLine);
  for (const auto& [machine, picks] : sections) {
    text += fmt::format("for\t{}\t{}\n", machine.first, machine.second);
    for (const auto& [problem, pick] : picks) {
      text += fmt::format("pick\t{}\t{}\t{}\t{}\n", problem, pick.kernel, pick.variant, pick.library_version);
    }
  }
  return text + checksum_line(text);
}

Sections read_sections(const std::string& path) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::exists(status)) return {};
  if (!fs::is_regular_file(status)) fail(ErrorKind::unsupported, "it is not a plain file");
  if (fs::file_size(path, error) > kMostBytes && !error)
    fail(ErrorKind::unsupported, "it is too large for a tuning bank");
  return parse(read_unchecked_text_file(path));
}

// Holds the bank from its reading to its writing. The lock is on the folder, because the file is replaced.
class Update {
 public:
  Update() {
    const std::string given = bank_path();
    require(!given.empty(), "HOME is not set, so name a file for the tuning bank in JUMAR_TUNING_BANK");
    std::error_code error;
    path_ = fs::weakly_canonical(fs::absolute(given), error);  // so that a link stays a link
    if (!error) fs::create_directories(path_.parent_path(), error);
    if (error) fail(ErrorKind::io, "cannot write the tuning bank '{}': {}", given, error.message());
    folder_ = open(path_.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    // Where a file system has no such locks, the worst is that one of two updates is lost.
    flock(folder_, LOCK_EX);
  }
  ~Update() { close(folder_); }
  Update(const Update&) = delete;
  Update& operator=(const Update&) = delete;

  const std::string& path() const { return path_.native(); }

  Sections read() const {
    try {
      return read_sections(path());
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::damaged) return {};
      fail(error.kind(), "'{}' is not overwritten, because {}: remove it, or name another file in JUMAR_TUNING_BANK",
           path(), error.what());
    }
  }

 private:
  fs::path path_;
  int folder_ = -1;
};

}  // namespace

TuningBank read_tuning_bank() {
  TuningBank bank{.path = bank_path()};
  if (bank.path.empty() || bank.path == "/dev/null") return bank;
  try {
    Sections sections = read_sections(bank.path);
    if (sections.empty()) return bank;
    const Machine here = this_machine();
    if (const auto found = sections.find(here); found != sections.end()) {
      bank.tuning.picks = std::move(found->second);
      return bank;
    }
    std::erase_if(sections, [](const auto& section) { return section.second.empty(); });
    if (!sections.empty()) {
      const Machine& other = sections.rbegin()->first;
      bank.trouble = fmt::format("it is stale: it is for Jumar {} on {}, and this is Jumar {} on {}", other.first,
                                 other.second, here.first, here.second);
    }
  } catch (const Error& error) {
    bank.trouble = error.what();
  }
  return bank;
}

Tuning& process_tuning() {
  static TuningBank* const bank = [] {
    auto* read = new TuningBank(read_tuning_bank());  // never destroyed: a model may be planned during exit
    if (!read->trouble.empty()) {
      log(LogLevel::warning, "the tuning bank '{}' is ignored, because {}. Run jumar tune again, or remove it.",
          read->path, read->trouble);
    }
    return read;
  }();
  return bank->tuning;
}

void check_tuning_bank_is_writable() {
  const Update update;
  update.read();
  const AtomicFile abandoned(update.path());
}

void store_picks(std::span<const std::string> problems, const KernelPicks& picks) {
  const Update update;
  Sections sections = update.read();
  KernelPicks& section = sections[this_machine()];
  for (const std::string& problem : problems) section.erase(problem);
  section.insert(picks.begin(), picks.end());
  AtomicFile file(update.path());
  file.write(to_text(sections));
  file.commit();
}

}  // namespace jumar
