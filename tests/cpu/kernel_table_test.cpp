// One test for each row of the kernel table, on the row's own examples: --gtest_filter='KernelTable.pool*'.
// JUMAR_LOG=debug names each example before it runs, which finds the one that hit a guard page.
#include <gtest/gtest.h>

#include <algorithm>
#include <cctype>

#include "base/log.h"
#include "cpu/kernel_check.h"
#include "device/library.h"

namespace jumar {
namespace {

class KernelTable : public testing::Test {
 public:
  explicit KernelTable(const Candidate& row) : row_(row) {}

  void TestBody() override {
    ASSERT_FALSE(row_.tests.empty()) << "the row lists no tests";
    if (isas_of(row_).empty()) GTEST_SKIP() << "this CPU lacks the instructions of the row";
    if (row_.tier == Tier::library && library_state(row_.library).module == nullptr) {
      GTEST_SKIP() << library_state(row_.library).absence;
    }
    for (const std::string_view example : row_.tests) {
      SCOPED_TRACE(std::string(example));
      log(LogLevel::debug, "{}", example);
      EXPECT_NO_THROW(check_kernel(row_, KernelCase::parse(example)));
    }
  }

 private:
  const Candidate& row_;
};

}  // namespace
}  // namespace jumar

// The rows register themselves during static initialisation, so only main() sees them all.
int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  for (const jumar::Candidate* row : jumar::all_candidates()) {
    std::string name(row->name);
    std::ranges::replace_if(name, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
    testing::RegisterTest("KernelTable", name.c_str(), nullptr, nullptr, __FILE__, __LINE__,
                          [row]() -> testing::Test* { return new jumar::KernelTable(*row); });
  }
  return RUN_ALL_TESTS();
}
