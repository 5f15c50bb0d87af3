#include "api/acl/dvpp/channel.h"

#include <atomic>
#include <bit>
#include <optional>

#include "api/acl/dvpp/chip.h"
#include "api/acl/dvpp/fields.h"
#include "api/acl/dvpp/picture_desc.h"
#include "runtime/device.h"
#include "runtime/strict.h"

namespace jumar::api {
namespace {

constexpr uint32_t kAllModes = DVPP_CHNMODE_VPC | DVPP_CHNMODE_JPEGD | DVPP_CHNMODE_JPEGE | DVPP_CHNMODE_PNGD;

struct ChannelSettings {
  uint32_t matrix = ACL_DVPP_CSC_MATRIX_BT601_WIDE;
  uint32_t mode = kAllModes;
  uint64_t id = 0;
  uint32_t height = 0;
  uint32_t width = 0;

  std::span<std::byte> parameter(acldvppChannelDescParamType type) {
    const std::span<std::byte> fields[] = {bytes_of(matrix), bytes_of(mode), bytes_of(id), bytes_of(height),
                                           bytes_of(width)};
    const auto number = std::bit_cast<uint32_t>(type);
    require(number < std::size(fields), "{} is not an acldvppChannelDescParamType", number);
    return fields[number];
  }
};

struct ChannelDesc {
  static constexpr const char* kNoun = "channel description";

  ChannelSettings settings;
  std::optional<PictureChannel> channel;
  runtime::Obligation obligation;
};

void set_channel_parameter(acldvppChannelDesc* opaque, acldvppChannelDescParamType type, size_t length,
                           const void* value) {
  auto& desc = described_by<ChannelDesc>(opaque);
  ChannelSettings settings = desc.settings;
  set_parameter(settings.parameter(type), length, value);
  to_colour_space(settings.matrix);
  require(settings.mode >= 1 && settings.mode <= kAllModes, "the mode is {}, but must be from 1 to {}", settings.mode,
          kAllModes);
  desc.settings = settings;
}

ChannelDesc& with_channel(const acldvppChannelDesc* opaque) {
  auto& desc = described_by<ChannelDesc>(opaque);
  require(desc.channel.has_value(), "the description has no channel: it was not created, or has been destroyed");
  return desc;
}

}  // namespace

PictureChannel channel_for(const acldvppChannelDesc* desc, acldvppChannelMode work) {
  const PictureChannel channel = *with_channel(desc).channel;
  check_chip_channel(channel.mode, work);
  return channel;
}

}  // namespace jumar::api

using namespace jumar;
using namespace jumar::api;

aclError acldvppMalloc(void** address, size_t size) {
  return guard([&] {
    not_null(address, "devPtr");
    *address = runtime::allocate_memory(runtime::MemoryKind::dvpp, size);
  });
}

aclError acldvppFree(void* address) {
  return guard([&] { runtime::free_memory(runtime::MemoryKind::dvpp, address); });
}

acldvppChannelDesc* acldvppCreateChannelDesc() {
  return guard_value<acldvppChannelDesc*>(
      nullptr, [] { return to_pointer<acldvppChannelDesc>(runtime::Handles<ChannelDesc>::add()); });
}

aclError acldvppDestroyChannelDesc(acldvppChannelDesc* desc) { return destroy_desc<ChannelDesc>(desc); }

aclError acldvppCreateChannel(acldvppChannelDesc* opaque) {
  return guard([&] {
    static std::atomic<uint64_t> next_id = 0;
    auto& desc = described_by<ChannelDesc>(opaque);
    runtime::current_context();
    require(!desc.channel, "the description already has a channel");
    desc.obligation = {"a DVPP channel", "acldvppDestroyChannel"};
    desc.channel = {desc.settings.mode, to_colour_space(desc.settings.matrix)};
    desc.settings.id = next_id++;
  });
}

aclError acldvppDestroyChannel(acldvppChannelDesc* opaque) {
  return guard([&] {
    ChannelDesc& desc = with_channel(opaque);
    desc.channel.reset();
    desc.obligation.meet();
  });
}

uint64_t acldvppGetChannelDescChannelId(const acldvppChannelDesc* desc) {
  return guard_value<uint64_t>(0, [&] { return described_by<ChannelDesc>(desc).settings.id; });
}

aclError acldvppSetChannelDescMode(acldvppChannelDesc* desc, uint32_t mode) {
  return guard([&] { set_channel_parameter(desc, ACL_DVPP_MODE_UINT32, sizeof mode, &mode); });
}

aclError acldvppSetChannelDescParam(acldvppChannelDesc* desc, acldvppChannelDescParamType type, size_t length,
                                    const void* value) {
  return guard([&] { set_channel_parameter(desc, type, length, value); });
}

aclError acldvppGetChannelDescParam(const acldvppChannelDesc* desc, acldvppChannelDescParamType type, size_t length,
                                    size_t* written, void* value) {
  return guard(
      [&] { get_parameter(described_by<ChannelDesc>(desc).settings.parameter(type), length, written, value); });
}
