// Stream descriptions, which point at encoded frames.
#include "api/acl/dvpp/fields.h"
#include "api/acl/video/descriptions.h"

using namespace jumar;
using namespace jumar::api;

media::VideoCodec api::to_codec(acldvppStreamFormat format) {
  const auto number = static_cast<uint32_t>(format);
  require(number <= H264_HIGH_LEVEL, "there is no stream format {}: 0 is H.265, and 1 to 3 are H.264", number);
  return static_cast<media::VideoCodec>(number);
}

acldvppStreamDesc* acldvppCreateStreamDesc() { return create_desc<acldvppStreamDesc, StreamDesc>(); }

aclError acldvppDestroyStreamDesc(acldvppStreamDesc* desc) { return destroy_desc<StreamDesc>(desc); }

aclError acldvppSetStreamDescData(acldvppStreamDesc* desc, void* value) {
  return set_field(desc, &StreamDesc::data, value);
}

void* acldvppGetStreamDescData(const acldvppStreamDesc* desc) { return get_field(desc, &StreamDesc::data); }

aclError acldvppSetStreamDescSize(acldvppStreamDesc* desc, uint32_t value) {
  return set_field(desc, &StreamDesc::size, value);
}

uint32_t acldvppGetStreamDescSize(const acldvppStreamDesc* desc) { return get_field(desc, &StreamDesc::size); }

aclError acldvppSetStreamDescFormat(acldvppStreamDesc* desc, acldvppStreamFormat value) {
  return set_field(desc, &StreamDesc::format, value);
}

acldvppStreamFormat acldvppGetStreamDescFormat(const acldvppStreamDesc* desc) {
  return get_field(desc, &StreamDesc::format);
}

aclError acldvppSetStreamDescTimestamp(acldvppStreamDesc* desc, uint64_t value) {
  return set_field(desc, &StreamDesc::timestamp, value);
}

uint64_t acldvppGetStreamDescTimestamp(const acldvppStreamDesc* desc) {
  return get_field(desc, &StreamDesc::timestamp);
}

aclError acldvppSetStreamDescRetCode(acldvppStreamDesc* desc, uint32_t value) {
  return set_field(desc, &StreamDesc::ret_code, value);
}

uint32_t acldvppGetStreamDescRetCode(const acldvppStreamDesc* desc) { return get_field(desc, &StreamDesc::ret_code); }

aclError acldvppSetStreamDescEos(acldvppStreamDesc* desc, uint8_t value) {
  return set_field(desc, &StreamDesc::eos, value);
}

uint8_t acldvppGetStreamDescEos(const acldvppStreamDesc* desc) { return get_field(desc, &StreamDesc::eos); }
