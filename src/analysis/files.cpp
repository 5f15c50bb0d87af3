#include "analysis/files.h"

#include <deque>
#include <filesystem>

namespace jumar::analysis {

void make_folder(const std::string& folder) {
  std::error_code error;
  std::filesystem::create_directories(folder, error);
  if (error) fail(ErrorKind::io, "cannot make the folder '{}': {}", folder, error.message());
}

std::string write_profile(const Profile& profile, const std::string& folder) {
  make_folder(folder);
  std::deque<AtomicFile> files;
  const auto file = [&](const char* name) -> AtomicFile& { return files.emplace_back(folder + "/" + name); };
  std::string summary = summary_text(profile);
  file(kSummaryFile).write(summary);
  file("summary.json").write(summary_json(profile));
  file("op_summary.csv").write(op_summary_csv(profile));
  write_trace_json(profile, file("trace.json"));
  for (AtomicFile& written : files) written.commit();
  return summary;
}

}  // namespace jumar::analysis
