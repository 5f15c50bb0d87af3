// The video descriptions and the life of a channel. test_video.py checks the pictures.
#include <acl/ops/acl_dvpp.h>
#include <pthread.h>

#include "api/fixture.h"

namespace jumar {
namespace {

using Video = OnDevice;

void on_decoded(acldvppStreamDesc* /*input*/, acldvppPicDesc* /*output*/, void* /*user_data*/) {}
void on_encoded(acldvppPicDesc* /*input*/, acldvppStreamDesc* /*output*/, void* /*user_data*/) {}

TEST_F(Video, StreamDescriptionKeepsItsFields) {
  acldvppStreamDesc* desc = acldvppCreateStreamDesc();
  int data = 0;
  acldvppSetStreamDescData(desc, &data);
  acldvppSetStreamDescSize(desc, 4);
  acldvppSetStreamDescFormat(desc, H264_MAIN_LEVEL);
  acldvppSetStreamDescTimestamp(desc, uint64_t{1} << 40);
  acldvppSetStreamDescRetCode(desc, 7);
  acldvppSetStreamDescEos(desc, 1);
  EXPECT_EQ(acldvppGetStreamDescData(desc), &data);
  EXPECT_EQ(acldvppGetStreamDescSize(desc), 4U);
  EXPECT_EQ(acldvppGetStreamDescFormat(desc), H264_MAIN_LEVEL);
  EXPECT_EQ(acldvppGetStreamDescTimestamp(desc), uint64_t{1} << 40);
  EXPECT_EQ(acldvppGetStreamDescRetCode(desc), 7U);
  EXPECT_EQ(acldvppGetStreamDescEos(desc), 1);
  EXPECT_TRUE(ok(acldvppDestroyStreamDesc(desc)));
  EXPECT_TRUE(is_stale(acldvppDestroyStreamDesc(desc), "stream description"));
}

TEST_F(Video, DecoderParametersAreTheNamedSettings) {
  using Getter = uint32_t (*)(const aclvdecChannelDesc*);
  const std::pair<aclvdecChannelDescParamType, Getter> settings[] = {
      {ACL_VDEC_OUT_MODE_UINT32, aclvdecGetChannelDescOutMode},
      {ACL_VDEC_CHANNEL_ID_UINT32, aclvdecGetChannelDescChannelId},
      {ACL_VDEC_OUT_PIC_WIDTH_UINT32, aclvdecGetChannelDescOutPicWidth},
      {ACL_VDEC_OUT_PIC_HEIGHT_UINT32, aclvdecGetChannelDescOutPicHeight},
      {ACL_VDEC_REF_FRAME_NUM_UINT32, aclvdecGetChannelDescRefFrameNum},
      {ACL_VDEC_BIT_DEPTH_UINT32, aclvdecGetChannelDescBitDepth}};
  aclvdecChannelDesc* desc = aclvdecCreateChannelDesc();
  for (const auto& [type, get] : settings) {
    const uint32_t value = 100 + type;
    EXPECT_TRUE(ok(aclvdecSetChannelDescParam(desc, type, sizeof value, &value)));
    EXPECT_EQ(get(desc), value);
  }
  aclvdecSetChannelDescThreadId(desc, uint64_t{1} << 40);
  uint64_t thread = 0;
  size_t written = 0;
  EXPECT_TRUE(is_invalid(aclvdecGetChannelDescParam(desc, ACL_VDEC_THREAD_ID_UINT64, 4, &written, &thread), "8 bytes"));
  EXPECT_TRUE(ok(aclvdecGetChannelDescParam(desc, ACL_VDEC_THREAD_ID_UINT64, 8, &written, &thread)));
  EXPECT_EQ(std::pair(thread, written), std::pair(uint64_t{1} << 40, sizeof thread));
  EXPECT_TRUE(ok(aclvdecDestroyChannelDesc(desc)));
}

TEST_F(Video, EncoderParametersAreTheNamedSettings) {
  using Getter = uint32_t (*)(const aclvencChannelDesc*);
  const std::pair<aclvencChannelDescParamType, Getter> settings[] = {
      {ACL_VENC_PIC_WIDTH_UINT32, aclvencGetChannelDescPicWidth},
      {ACL_VENC_PIC_HEIGHT_UINT32, aclvencGetChannelDescPicHeight},
      {ACL_VENC_KEY_FRAME_INTERVAL_UINT32, aclvencGetChannelDescKeyFrameInterval},
      {ACL_VENC_BUF_SIZE_UINT32, aclvencGetChannelDescBufSize},
      {ACL_VENC_RC_MODE_UINT32, aclvencGetChannelDescRcMode},
      {ACL_VENC_SRC_RATE_UINT32, aclvencGetChannelDescSrcRate},
      {ACL_VENC_MAX_BITRATE_UINT32, aclvencGetChannelDescMaxBitRate}};
  aclvencChannelDesc* desc = aclvencCreateChannelDesc();
  for (const auto& [type, get] : settings) {
    const uint32_t value = 100 + type;
    EXPECT_TRUE(ok(aclvencSetChannelDescParam(desc, type, sizeof value, &value)));
    EXPECT_EQ(get(desc), value);
  }
  const aclvencCallback callback = on_encoded;
  EXPECT_TRUE(ok(
      aclvencSetChannelDescParam(desc, ACL_VENC_CALLBACK_PTR, sizeof callback, static_cast<const void*>(&callback))));
  EXPECT_EQ(aclvencGetChannelDescCallback(desc), callback);
  EXPECT_TRUE(ok(aclvencDestroyChannelDesc(desc)));
}

TEST_F(Video, MisusedChannelSaysWhatIsWrong) {
  aclvdecChannelDesc* desc = aclvdecCreateChannelDesc();
  EXPECT_TRUE(is_invalid(aclvdecSendFrame(desc, nullptr, nullptr, nullptr, nullptr), "no channel"));
  EXPECT_TRUE(is_invalid(aclvdecCreateChannel(desc), "no callback"));
  aclvdecSetChannelDescCallback(desc, on_decoded);
  EXPECT_TRUE(is_invalid(aclvdecCreateChannel(desc), "no thread"));
  aclvdecSetChannelDescThreadId(desc, pthread_self());
  const aclError status = aclvdecCreateChannel(desc);
  if (status == ACL_ERROR_FEATURE_UNSUPPORTED) GTEST_SKIP() << aclGetRecentErrMsg();
  ASSERT_TRUE(ok(status));
  EXPECT_TRUE(is_invalid(aclvdecCreateChannel(desc), "already"));

  acldvppStreamDesc* input = acldvppCreateStreamDesc();
  EXPECT_TRUE(is_invalid(aclvdecSendFrame(desc, nullptr, nullptr, nullptr, nullptr), "input is null"));
  EXPECT_TRUE(is_invalid(aclvdecSendFrame(desc, input, nullptr, nullptr, nullptr), "size is 0"));
  acldvppSetStreamDescSize(input, 10);
  EXPECT_TRUE(is_invalid(aclvdecSendFrame(desc, input, nullptr, nullptr, nullptr), "output is null"));
  EXPECT_TRUE(is_invalid(aclvdecSendSkippedFrame(desc, input, nullptr, nullptr), "null"));
  EXPECT_TRUE(ok(acldvppDestroyStreamDesc(input)));

  EXPECT_TRUE(ok(aclvdecDestroyChannel(desc)));
  EXPECT_TRUE(is_invalid(aclvdecDestroyChannel(desc), "no channel"));
  EXPECT_TRUE(ok(aclvdecCreateChannel(desc)));
  EXPECT_TRUE(ok(aclvdecDestroyChannelDesc(desc)));
}

}  // namespace
}  // namespace jumar
