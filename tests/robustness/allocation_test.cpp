// Fails each allocation of a load in turn.
#include <malloc.h>

#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <numeric>
#include <vector>

#include "api/fixture.h"
#include "jumar/jumar.hpp"

namespace {

// The allocations that still succeed. The one that finds 0 fails.
std::atomic<int64_t> countdown = -1;

bool is_due() { return countdown >= 0 && countdown.fetch_sub(1) == 0; }

}  // namespace

#pragma GCC visibility push(default)
void* operator new(size_t bytes) {
  void* block = is_due() ? nullptr : std::malloc(bytes);
  return block != nullptr ? block : throw std::bad_alloc();
}
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return is_due() ? nullptr : std::malloc(bytes);
}
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { std::free(block); }

// Where tensors, arenas and packed weights come from.
extern "C" int posix_memalign(void** block, size_t alignment, size_t bytes) noexcept {
  *block = is_due() ? nullptr : memalign(alignment, bytes);
  return *block != nullptr ? 0 : ENOMEM;
}
#pragma GCC visibility pop

namespace jumar {
namespace {

class FailedAllocations : public OnDevice {
 protected:
  static std::string path_of(const std::string& name) { return JUMAR_STORED_MODELS "/" + name + ".om"; }

  // Returns how many allocations there were to fail.
  static int64_t fail_each(const std::string& path) {
    for (int64_t place = 0;; ++place) {
      uint32_t id = 0;
      countdown = place;
      const aclError status = aclmdlLoadFromFile(path.c_str(), &id);
      const bool has_failed = countdown.exchange(-1) < 0;
      // Some failures can be borne, such as that of a sort's spare room.
      if (status == ACL_SUCCESS) {
        EXPECT_TRUE(ok(aclmdlUnload(id)));
      } else {
        EXPECT_TRUE(has_failed);
        EXPECT_TRUE(fails(status, ACL_ERROR_BAD_ALLOC, "out of memory")) << "at allocation " << place;
      }
      if (!has_failed || HasFailure()) return place;
    }
  }
};

TEST_F(FailedAllocations, LeaveTheProcessAbleToLoadAndRun) {
  EXPECT_GT(fail_each(path_of("conv")), 500);
  const std::vector<float> scores = Model(path_of("conv")).run({std::vector<float>(3 * 8 * 8, 1)})[0].values<float>();
  EXPECT_NEAR(std::accumulate(scores.begin(), scores.end(), 0.0), 1, 1e-5);  // it ends in a softmax
}

TEST_F(FailedAllocations, InEveryKindOfModel) {
  for (const char* name : {"aipp", "control_flow", "gears", "int8", "ranges"}) {
    SCOPED_TRACE(name);
    EXPECT_GT(fail_each(path_of(name)), 100);
  }
}

}  // namespace
}  // namespace jumar
