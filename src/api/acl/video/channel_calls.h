// What the entry points of decoding and encoding channels share. `Desc` is the description that holds a `Channel`.
#pragma once

#include <memory>

#include "api/acl/dvpp/fields.h"
#include "runtime/strict.h"

namespace jumar::api {

template <typename Desc, typename Channel>
struct ChannelCalls {
  using Channels = runtime::Handles<Channel>;

  static std::shared_ptr<Channel> channel_of(const void* desc) {
    std::shared_ptr<Channel> channel = Channels::find(described_by<Desc>(desc).channel);
    require(channel != nullptr, "the description has no channel: it was not created, or has been destroyed");
    return channel;
  }

  static void create_channel(const void* opaque) {
    Desc& desc = described_by<Desc>(opaque);
    require(!Channels::contains(desc.channel), "the description already has a channel");
    require(desc.callback != nullptr, "the description has no callback");
    require(desc.thread != 0, "the description names no thread for the callbacks");
    desc.channel = Channels::add(std::make_shared<Channel>(desc));
  }

  // The channel is gone even if its callbacks could not be delivered.
  static void destroy_channel(const void* desc) {
    const std::shared_ptr<Channel> channel = channel_of(desc);
    Channels::remove(described_by<Desc>(desc).channel);
    channel->close();
  }

  static void destroy_desc(const void* desc) {
    if (Channels::contains(described_by<Desc>(desc).channel)) {
      require(!runtime::strict_mode(), "strict mode: destroy the channel before its description");
      destroy_channel(desc);
    }
    runtime::Handles<Desc>::remove(to_handle(desc));
  }
};

}  // namespace jumar::api
