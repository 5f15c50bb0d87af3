// What the video units of the chip named by JUMAR_SOC accept. The checks do nothing outside strict mode.
#pragma once

#include "api/acl/dvpp/picture_desc.h"
#include "api/acl/video/descriptions.h"

namespace jumar::api {

// Whether its decoder resizes a picture to the size in the output's description. The others pay that size no heed.
bool chip_resizes_video();

void check_chip_decodes_on(const DecodeChannelDesc& channel);
void check_chip_decodes_into(const PictureDesc& output);
void check_chip_decodes(const media::Frame& picture);

void check_chip_encodes_on(const EncodeChannelDesc& channel);
void check_chip_encodes_from(const PictureDesc& input, const EncodeChannelDesc& channel);

}  // namespace jumar::api
