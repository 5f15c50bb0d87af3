#include "base/cpu_name.h"

#include <fstream>
#include <map>

#include "base/error.h"
#include "base/text.h"

namespace jumar {
namespace {

// Linux gives only the numbers of an Arm core: its implementer and part.
constexpr std::pair<std::string_view, std::string_view> kArmCores[] = {
    {"0x41 0xd03", "Cortex-A53"},  {"0x41 0xd05", "Cortex-A55"},  {"0x41 0xd08", "Cortex-A72"},
    {"0x41 0xd0b", "Cortex-A76"},  {"0x41 0xd0c", "Neoverse N1"}, {"0x41 0xd40", "Neoverse V1"},
    {"0x41 0xd49", "Neoverse N2"}, {"0x41 0xd4f", "Neoverse V2"}, {"0x48 0xd01", "Kunpeng 920"}};

}  // namespace

std::string cpu_name() {
  std::map<std::string, std::string> facts;  // of the first core
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line) && !line.empty();) {
    const std::string_view text = line;
    const size_t colon = text.find(':');
    if (colon != std::string_view::npos) facts.emplace(trim(text.substr(0, colon)), trim(text.substr(colon + 1)));
  }
  if (facts.contains("cpu family")) {
    return fmt::format("{} (family {}, model {})", facts["model name"], facts["cpu family"], facts["model"]);
  }
  if (!facts.contains("CPU part")) return "unknown CPU";
  std::string_view name = "Arm";
  for (const auto& [numbers, known] : kArmCores) {
    if (numbers == facts["CPU implementer"] + " " + facts["CPU part"]) name = known;
  }
  return fmt::format("{} (implementer {}, part {})", name, facts["CPU implementer"], facts["CPU part"]);
}

}  // namespace jumar
