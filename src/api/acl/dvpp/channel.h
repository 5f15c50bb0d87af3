// Channels for pictures. The work runs on streams, so a channel is only its settings.
#pragma once

#include "acl/ops/acl_dvpp.h"
#include "media/frame.h"

namespace jumar::api {

struct PictureChannel {
  uint32_t mode;
  media::ColourSpace colours;
};

// Fails if the channel has not been created, or in strict mode if it was not made for that work.
PictureChannel channel_for(const acldvppChannelDesc* desc, acldvppChannelMode work);

}  // namespace jumar::api
