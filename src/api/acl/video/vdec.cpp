// Video decoding.
#include "api/acl/dvpp/fields.h"
#include "api/acl/video/channel_calls.h"
#include "api/acl/video/decode_channel.h"

using namespace jumar;
using namespace jumar::api;

namespace {

using Desc = DecodeChannelDesc;
using Calls = ChannelCalls<Desc, DecodeChannel>;

struct DecodeFrameConfig {
  static constexpr const char* kNoun = "VDEC frame config";
};

std::span<std::byte> parameter(const aclvdecChannelDesc* opaque, aclvdecChannelDescParamType type) {
  Desc& desc = described_by<Desc>(opaque);
  switch (type) {
    case ACL_VDEC_CSC_MATRIX_UINT32:
      return bytes_of(desc.csc_matrix);
    case ACL_VDEC_OUT_MODE_UINT32:
      return bytes_of(desc.out_mode);
    case ACL_VDEC_THREAD_ID_UINT64:
      return bytes_of(desc.thread);
    case ACL_VDEC_CALLBACK_PTR:
      return bytes_of(desc.callback);
    case ACL_VDEC_CHANNEL_ID_UINT32:
      return bytes_of(desc.id);
    case ACL_VDEC_ENCODE_TYPE_UINT32:
      return bytes_of(desc.codec);
    case ACL_VDEC_OUT_PIC_FORMAT_UINT32:
      return bytes_of(desc.format);
    case ACL_VDEC_OUT_PIC_WIDTH_UINT32:
      return bytes_of(desc.width);
    case ACL_VDEC_OUT_PIC_HEIGHT_UINT32:
      return bytes_of(desc.height);
    case ACL_VDEC_REF_FRAME_NUM_UINT32:
      return bytes_of(desc.reference_frames);
    case ACL_VDEC_BIT_DEPTH_UINT32:
      return bytes_of(desc.bit_depth);
  }
  fail(ErrorKind::invalid, "there is no VDEC parameter {}", static_cast<int>(type));
}

}  // namespace

aclvdecChannelDesc* aclvdecCreateChannelDesc() { return create_desc<aclvdecChannelDesc, Desc>(); }

aclError aclvdecDestroyChannelDesc(aclvdecChannelDesc* desc) {
  return guard([&] { Calls::destroy_desc(desc); });
}

aclError aclvdecSetChannelDescChannelId(aclvdecChannelDesc* desc, uint32_t value) {
  return set_field(desc, &Desc::id, value);
}

uint32_t aclvdecGetChannelDescChannelId(const aclvdecChannelDesc* desc) { return get_field(desc, &Desc::id); }

aclError aclvdecSetChannelDescThreadId(aclvdecChannelDesc* desc, uint64_t value) {
  return set_field(desc, &Desc::thread, value);
}

uint64_t aclvdecGetChannelDescThreadId(const aclvdecChannelDesc* desc) { return get_field(desc, &Desc::thread); }

aclError aclvdecSetChannelDescCallback(aclvdecChannelDesc* desc, aclvdecCallback value) {
  return set_field(desc, &Desc::callback, value);
}

aclvdecCallback aclvdecGetChannelDescCallback(const aclvdecChannelDesc* desc) {
  return get_field(desc, &Desc::callback);
}

aclError aclvdecSetChannelDescEnType(aclvdecChannelDesc* desc, acldvppStreamFormat value) {
  return set_field(desc, &Desc::codec, value);
}

acldvppStreamFormat aclvdecGetChannelDescEnType(const aclvdecChannelDesc* desc) {
  return get_field(desc, &Desc::codec);
}

aclError aclvdecSetChannelDescOutPicFormat(aclvdecChannelDesc* desc, acldvppPixelFormat value) {
  return set_field(desc, &Desc::format, value);
}

acldvppPixelFormat aclvdecGetChannelDescOutPicFormat(const aclvdecChannelDesc* desc) {
  return get_field(desc, &Desc::format);
}

aclError aclvdecSetChannelDescOutMode(aclvdecChannelDesc* desc, uint32_t value) {
  return set_field(desc, &Desc::out_mode, value);
}

uint32_t aclvdecGetChannelDescOutMode(const aclvdecChannelDesc* desc) { return get_field(desc, &Desc::out_mode); }

aclError aclvdecSetChannelDescOutPicWidth(aclvdecChannelDesc* desc, uint32_t value) {
  return set_field(desc, &Desc::width, value);
}

uint32_t aclvdecGetChannelDescOutPicWidth(const aclvdecChannelDesc* desc) { return get_field(desc, &Desc::width); }

aclError aclvdecSetChannelDescOutPicHeight(aclvdecChannelDesc* desc, uint32_t value) {
  return set_field(desc, &Desc::height, value);
}

uint32_t aclvdecGetChannelDescOutPicHeight(const aclvdecChannelDesc* desc) { return get_field(desc, &Desc::height); }

aclError aclvdecSetChannelDescRefFrameNum(aclvdecChannelDesc* desc, uint32_t value) {
  return set_field(desc, &Desc::reference_frames, value);
}

uint32_t aclvdecGetChannelDescRefFrameNum(const aclvdecChannelDesc* desc) {
  return get_field(desc, &Desc::reference_frames);
}

aclError aclvdecSetChannelDescBitDepth(aclvdecChannelDesc* desc, uint32_t value) {
  return set_field(desc, &Desc::bit_depth, value);
}

uint32_t aclvdecGetChannelDescBitDepth(const aclvdecChannelDesc* desc) { return get_field(desc, &Desc::bit_depth); }

aclError aclvdecSetChannelDescParam(aclvdecChannelDesc* desc, aclvdecChannelDescParamType type, size_t length,
                                    const void* value) {
  return guard([&] {
    set_parameter(parameter(desc, type), length, value);
    if (type == ACL_VDEC_CSC_MATRIX_UINT32) described_by<Desc>(desc).has_csc_matrix = true;
  });
}

aclError aclvdecGetChannelDescParam(const aclvdecChannelDesc* desc, aclvdecChannelDescParamType type, size_t length,
                                    size_t* written, void* value) {
  return guard([&] { get_parameter(parameter(desc, type), length, written, value); });
}

aclError aclvdecCreateChannel(aclvdecChannelDesc* desc) {
  return guard([&] { Calls::create_channel(desc); });
}

aclError aclvdecDestroyChannel(aclvdecChannelDesc* desc) {
  return guard([&] { Calls::destroy_channel(desc); });
}

aclvdecFrameConfig* aclvdecCreateFrameConfig() { return create_desc<aclvdecFrameConfig, DecodeFrameConfig>(); }

aclError aclvdecDestroyFrameConfig(aclvdecFrameConfig* config) { return destroy_desc<DecodeFrameConfig>(config); }

aclError aclvdecSendFrame(aclvdecChannelDesc* desc, acldvppStreamDesc* input, acldvppPicDesc* output,
                          aclvdecFrameConfig* /*config*/, void* user_data) {
  return guard([&] { Calls::channel_of(desc)->send(input, output, user_data); });
}

aclError aclvdecSendSkippedFrame(aclvdecChannelDesc* desc, acldvppStreamDesc* input, aclvdecFrameConfig* /*config*/,
                                 void* user_data) {
  return guard([&] { Calls::channel_of(desc)->send(input, std::nullopt, user_data); });
}
