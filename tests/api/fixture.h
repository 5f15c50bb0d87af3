// What the tests of the AscendCL interface share.
#pragma once

#include <acl/acl.h>
#include <gtest/gtest.h>

#include <cstdio>
#include <string>
#include <string_view>

namespace jumar {

// The recent error message must have `cause` in it.
inline testing::AssertionResult explained_by(std::string_view cause) {
  const char* message = aclGetRecentErrMsg();
  if (message != nullptr && std::string_view(message).find(cause) != std::string_view::npos) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure() << "the message is: " << (message != nullptr ? message : "(none)");
}

inline testing::AssertionResult fails(aclError status, aclError expected, std::string_view cause) {
  return status == expected ? explained_by(cause) : testing::AssertionFailure() << "the status is " << status;
}

inline testing::AssertionResult is_invalid(aclError status, std::string_view cause) {
  return fails(status, ACL_ERROR_INVALID_PARAM, cause);
}

inline testing::AssertionResult is_stale(aclError status, std::string_view cause) {
  return fails(status, ACL_ERROR_INVALID_RESOURCE_HANDLE, cause);
}

inline testing::AssertionResult ok(aclError status) {
  if (status == ACL_SUCCESS) return testing::AssertionSuccess();
  return testing::AssertionFailure() << status << ": " << aclGetRecentErrMsg();
}

class OnDevice : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(ok(aclInit(nullptr)));
    ASSERT_TRUE(ok(aclrtSetDevice(0)));
    aclGetRecentErrMsg();
  }
  void TearDown() override {
    EXPECT_TRUE(ok(aclrtResetDevice(0)));
    EXPECT_TRUE(ok(aclFinalize()));
    std::remove(file_path.c_str());
  }

  // A file for the test to write.
  const std::string file_path = testing::TempDir() + "jumar 模型 " + std::to_string(getpid());
};

}  // namespace jumar
