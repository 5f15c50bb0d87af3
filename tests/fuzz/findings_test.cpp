// Replays the inputs with which the fuzzer once found faults. Each file's name starts with its target's.
#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <sstream>

#include "targets.h"

namespace jumar::fuzz {
namespace {

TEST(Findings, AreRefusedOrRunCleanly) {
  prepare();
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(JUMAR_FINDINGS)) {
    const std::string name = entry.path().filename();
    std::ostringstream content;
    content << std::ifstream(entry.path(), std::ios::binary).rdbuf();
    EXPECT_NO_THROW(run_target(name.substr(0, name.find('-')), content.str())) << name;
    ++count;
  }
  EXPECT_GT(count, 0);
}

}  // namespace
}  // namespace jumar::fuzz
