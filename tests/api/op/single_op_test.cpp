// Tensor descriptions, and the lifetimes and threads of single operators. The Python tests beside it check results.
#include <acl/acl_op_compiler.h>

#include <thread>
#include <utility>
#include <vector>

#include "api/fixture.h"

namespace jumar {
namespace {

aclTensorDesc* describe(aclDataType type, std::vector<int64_t> shape, aclFormat format = ACL_FORMAT_ND) {
  return aclCreateTensorDesc(type, static_cast<int>(shape.size()), shape.data(), format);
}

TEST(TensorDesc, GivesBackWhatItWasTold) {
  aclTensorDesc* desc = describe(ACL_FLOAT16, {2, 3, 4, 5}, ACL_FORMAT_HWCN);
  aclSetTensorDescName(desc, "权重");
  EXPECT_STREQ(aclGetTensorDescName(desc), "权重");
  EXPECT_EQ(aclGetTensorDescType(desc), ACL_FLOAT16);
  EXPECT_EQ(aclGetTensorDescFormat(desc), ACL_FORMAT_HWCN);
  EXPECT_EQ(aclGetTensorDescNumDims(desc), 4);
  EXPECT_EQ(aclGetTensorDescElementCount(desc), 120);
  EXPECT_EQ(aclGetTensorDescSize(desc), 240);
  EXPECT_EQ(aclGetTensorDescDim(desc, 3), 5);
  EXPECT_EQ(aclGetTensorDescByIndex(desc, 0), desc);
  EXPECT_EQ(aclGetTensorDescByIndex(desc, 1), nullptr);
  int64_t size = 0;
  EXPECT_TRUE(is_invalid(aclGetTensorDescDimV2(desc, 4, &size), "no dimension 4"));
  EXPECT_TRUE(is_invalid(aclSetTensorConst(desc, &size, sizeof size), "has 240 bytes, but was given 8"));

  EXPECT_TRUE(ok(aclSetTensorOriginShape(desc, 0, nullptr)));
  EXPECT_EQ(aclGetTensorDescSize(desc), 2);
  aclDestroyTensorDesc(desc);
  EXPECT_TRUE(is_stale(aclGetTensorDescDimV2(desc, 0, &size), "tensor description"));
  aclDestroyTensorDesc(desc);
  EXPECT_TRUE(explained_by("tensor description"));
}

TEST(TensorDesc, SizesUnknownDimensionsByTheirRanges) {
  aclTensorDesc* desc = describe(ACL_INT32, {-1, 3});
  EXPECT_EQ(aclGetTensorDescSize(desc), 0);
  int64_t ranges[2][2] = {{1, 8}, {3, 3}};
  EXPECT_TRUE(is_invalid(aclSetTensorShapeRange(desc, 1, ranges), "one range for each dimension"));
  EXPECT_TRUE(ok(aclSetTensorShapeRange(desc, 2, ranges)));
  EXPECT_EQ(aclGetTensorDescSize(desc), 96);
  EXPECT_TRUE(ok(aclGetTensorDescDimRange(desc, 0, 2, ranges[1])));
  EXPECT_EQ(ranges[1][1], 8);
  const int64_t unknown_rank = -2;
  EXPECT_TRUE(ok(aclSetTensorOriginShape(desc, 1, &unknown_rank)));
  EXPECT_EQ(aclGetTensorDescNumDims(desc), ACL_UNKNOWN_RANK);
  aclDestroyTensorDesc(desc);
}

TEST(TensorDesc, RefusesWhatCannotBeATensor) {
  EXPECT_EQ(describe(ACL_FLOAT, {2, -2}), nullptr);
  EXPECT_EQ(describe(ACL_FLOAT, {INT64_MAX, 2}), nullptr);
  EXPECT_EQ(describe(ACL_STRING, {1}), nullptr);
  EXPECT_EQ(aclCreateTensorDesc(ACL_FLOAT, 2, nullptr, ACL_FORMAT_ND), nullptr);
  EXPECT_TRUE(explained_by("dims is null"));
}

// A row of floats on the device.
class Row {
 public:
  explicit Row(const std::vector<float>& values)
      : desc(describe(ACL_FLOAT, {std::ssize(values)})), bytes_(values.size() * sizeof(float)) {
    EXPECT_TRUE(ok(aclrtMalloc(&data_, bytes_, ACL_MEM_MALLOC_HUGE_FIRST)));
    EXPECT_TRUE(ok(aclrtMemcpy(data_, bytes_, values.data(), bytes_, ACL_MEMCPY_HOST_TO_DEVICE)));
    buffer = aclCreateDataBuffer(data_, bytes_);
  }
  ~Row() {
    aclDestroyDataBuffer(buffer);
    aclDestroyTensorDesc(desc);
    aclrtFree(data_);
  }
  Row(const Row&) = delete;
  Row& operator=(const Row&) = delete;

  std::vector<float> read(aclrtStream stream = nullptr) const {
    std::vector<float> values(bytes_ / sizeof(float));
    EXPECT_TRUE(ok(aclrtSynchronizeStream(stream)));
    EXPECT_TRUE(ok(aclrtMemcpy(values.data(), bytes_, data_, bytes_, ACL_MEMCPY_DEVICE_TO_HOST)));
    return values;
  }

  aclTensorDesc* desc;
  aclDataBuffer* buffer = nullptr;

 private:
  size_t bytes_;
  void* data_ = nullptr;
};

using SingleOp = OnDevice;

TEST_F(SingleOp, QueuedWorkOutlivesItsArguments) {
  Row row({1, 2});
  std::vector<float> addend{10, 20};
  aclTensorDesc* descs[] = {row.desc, describe(ACL_FLOAT, {2})};
  ASSERT_TRUE(ok(aclSetTensorPlaceMent(descs[1], ACL_MEMTYPE_HOST)));
  aclDataBuffer* buffers[] = {row.buffer, aclCreateDataBuffer(addend.data(), 8)};
  aclopHandle* handle = nullptr;
  ASSERT_TRUE(ok(aclopCreateHandle("Add", 2, descs, 1, descs, nullptr, &handle)));
  for (int round = 0; round < 100; ++round) {
    ASSERT_TRUE(ok(aclopExecWithHandle(handle, 2, buffers, 1, buffers, nullptr)));
    ++addend[0];
  }
  EXPECT_TRUE(is_invalid(aclopExecWithHandle(handle, 1, buffers, 1, buffers, nullptr), "has 2 inputs"));
  aclopDestroyHandle(handle);
  aclDestroyTensorDesc(descs[1]);
  aclDestroyDataBuffer(std::exchange(buffers[1], row.buffer));
  EXPECT_EQ(row.read(), (std::vector<float>{5951, 2002}));

  EXPECT_TRUE(is_stale(aclopExecWithHandle(handle, 2, buffers, 1, buffers, nullptr), "operator handle"));
  EXPECT_TRUE(
      is_stale(aclopExecute("Add", 2, descs, buffers, 1, descs, buffers, nullptr, nullptr), "tensor description"));
}

TEST_F(SingleOp, AnOpenDescriptionServesManyShapes) {
  aclTensorDesc* open = describe(ACL_FLOAT, {-1});
  for (const size_t size : {3, 5}) {
    Row row(std::vector<float>(size, 2));
    ASSERT_TRUE(ok(aclopCompileAndExecuteV2("Square", 1, &row.desc, &row.buffer, 1, &open, &row.buffer, nullptr,
                                            ACL_ENGINE_SYS, ACL_COMPILE_SYS, nullptr, nullptr)));
    EXPECT_EQ(aclGetTensorDescElementCount(open), size);
    EXPECT_EQ(row.read(), std::vector<float>(size, 4));
  }
  aclDestroyTensorDesc(open);
}

TEST_F(SingleOp, RefusesBadArguments) {
  Row row({1});
  const auto run = [&](const char* op, int count, aclTensorDesc** descs, aclopAttr* attr = nullptr) {
    return aclopExecuteV2(op, count, descs, &row.buffer, 1, &row.desc, &row.buffer, attr, nullptr);
  };
  aclTensorDesc* none = nullptr;
  EXPECT_TRUE(is_invalid(run(nullptr, 1, &row.desc), "opType is null"));
  EXPECT_TRUE(is_invalid(run("Neg", -1, &row.desc), "is -1"));
  EXPECT_TRUE(is_invalid(run("Neg", 1, nullptr), "inputDesc is null"));
  EXPECT_TRUE(is_invalid(run("Neg", 1, &none), "inputDesc[0] is null"));
  EXPECT_TRUE(fails(
      aclopCompile("Neg", 1, &row.desc, 1, &row.desc, nullptr, ACL_ENGINE_SYS, ACL_COMPILE_UNREGISTERED, "neg.py"),
      ACL_ERROR_FEATURE_UNSUPPORTED, "plug-in"));

  aclopAttr* attr = aclopCreateAttr();
  const char* texts[] = {"a", nullptr};
  EXPECT_TRUE(is_invalid(aclopSetAttrListString(attr, "names", 2, texts), "one of the strings is null"));
  EXPECT_TRUE(is_invalid(aclopSetAttrListInt(attr, "axes", 2, nullptr), "is null"));
  EXPECT_TRUE(is_invalid(aclopSetAttrInt(attr, nullptr, 1), "attrName is null"));
  aclopDestroyAttr(attr);
  EXPECT_TRUE(is_stale(run("Neg", 1, &row.desc, attr), "attributes"));

  EXPECT_TRUE(ok(aclSetTensorFormat(row.desc, ACL_FORMAT_FRACTAL_NZ)));
  EXPECT_TRUE(fails(run("Neg", 1, &row.desc), ACL_ERROR_FEATURE_UNSUPPORTED, "stored as FRACTAL_NZ"));
}

// Together they use more operators than the cache holds, and many of the same.
TEST_F(SingleOp, ThreadsShareTheCache) {
  constexpr int kRounds = 400;
  std::vector<std::jthread> threads(8);
  for (int index = 0; index < std::ssize(threads); ++index) {
    threads[index] = std::jthread([first = index * 100] {
      aclrtStream stream = nullptr;
      ASSERT_TRUE(ok(aclrtSetDevice(0)));
      ASSERT_TRUE(ok(aclrtCreateStream(&stream)));
      {
        Row row({0});
        aclopAttr* attr = aclopCreateAttr();
        for (int round = 0; round < kRounds; ++round) {
          aclopSetAttrFloat(attr, "value", static_cast<float>(first + round));
          ASSERT_TRUE(ok(aclopCompileAndExecute("Adds", 1, &row.desc, &row.buffer, 1, &row.desc, &row.buffer, attr,
                                                ACL_ENGINE_SYS, ACL_COMPILE_SYS, nullptr, stream)));
        }
        aclopDestroyAttr(attr);
        EXPECT_EQ(row.read(stream)[0], kRounds * first + kRounds * (kRounds - 1) / 2);
      }
      EXPECT_TRUE(ok(aclrtDestroyStream(stream)));
      EXPECT_TRUE(ok(aclrtResetDevice(0)));
    });
  }
}

}  // namespace
}  // namespace jumar
