#include "api/acl/dvpp/picture_desc.h"

#include "api/acl/dvpp/fields.h"

namespace jumar::api {
namespace {

using media::PixelFormat;

constexpr std::pair<acldvppPixelFormat, PixelFormat> kFormats[] = {
    {PIXEL_FORMAT_YUV_400, PixelFormat::grey},
    {PIXEL_FORMAT_YUV_SEMIPLANAR_420, PixelFormat::nv12},
    {PIXEL_FORMAT_YVU_SEMIPLANAR_420, PixelFormat::nv21},
    {PIXEL_FORMAT_YUV_SEMIPLANAR_422, PixelFormat::nv16},
    {PIXEL_FORMAT_YVU_SEMIPLANAR_422, PixelFormat::nv61},
    {PIXEL_FORMAT_YUV_SEMIPLANAR_444, PixelFormat::nv24},
    {PIXEL_FORMAT_YVU_SEMIPLANAR_444, PixelFormat::nv42},
    {PIXEL_FORMAT_YUV_SEMIPLANAR_440, PixelFormat::uv440},
    {PIXEL_FORMAT_YVU_SEMIPLANAR_440, PixelFormat::vu440},
    {PIXEL_FORMAT_YUYV_PACKED_422, PixelFormat::yuyv},
    {PIXEL_FORMAT_UYVY_PACKED_422, PixelFormat::uyvy},
    {PIXEL_FORMAT_YVYU_PACKED_422, PixelFormat::yvyu},
    {PIXEL_FORMAT_VYUY_PACKED_422, PixelFormat::vyuy},
    {PIXEL_FORMAT_YUV_PACKED_444, PixelFormat::yuv},
    {PIXEL_FORMAT_RGB_888, PixelFormat::rgb},
    {PIXEL_FORMAT_BGR_888, PixelFormat::bgr},
    {PIXEL_FORMAT_ARGB_8888, PixelFormat::argb},
    {PIXEL_FORMAT_ABGR_8888, PixelFormat::abgr},
    {PIXEL_FORMAT_RGBA_8888, PixelFormat::rgba},
    {PIXEL_FORMAT_BGRA_8888, PixelFormat::bgra},
};

}  // namespace

PixelFormat to_pixel_format(acldvppPixelFormat format) {
  for (const auto& [theirs, ours] : kFormats) {
    if (theirs == format) return ours;
  }
  fail(ErrorKind::unsupported, "pixel format {} is not supported: use one from 0 to 17, 1000 or 1001",
       static_cast<uint32_t>(format));
}

acldvppPixelFormat to_acl_pixel_format(PixelFormat format) {
  for (const auto& [theirs, ours] : kFormats) {
    if (ours == format) return theirs;
  }
  return PIXEL_FORMAT_UNKNOWN;
}

media::ColourSpace to_colour_space(uint32_t csc_matrix) {
  require(csc_matrix <= ACL_DVPP_CSC_MATRIX_BT2020_NARROW, "{} is not an acldvppCscMatrix", csc_matrix);
  return static_cast<media::ColourSpace>(csc_matrix);
}

media::Strides strides_of(const PictureDesc& picture) {
  const media::Strides tight = media::tight_strides(to_pixel_format(picture.format), {picture.width, picture.height});
  return {picture.width_stride != 0 ? picture.width_stride : tight.row_bytes,
          picture.height_stride != 0 ? picture.height_stride : tight.rows};
}

runtime::Buffer used_buffer(const PictureDesc& picture) {
  const size_t needed = media::frame_bytes(to_pixel_format(picture.format), strides_of(picture));
  return {picture.data, std::min<size_t>(picture.size, needed)};
}

media::Frame frame_of(const PictureDesc& picture, std::string_view what) {
  require(picture.data != nullptr, "{} has no data", what);
  const auto bytes = runtime::device_bytes(picture.buffer(), what, runtime::MemoryKind::dvpp);
  try {
    return media::frame_in(bytes, to_pixel_format(picture.format), {picture.width, picture.height},
                           strides_of(picture));
  } catch (const Error& error) {
    rethrow_within(std::string(what), error);
  }
}

}  // namespace jumar::api

using namespace jumar;
using namespace jumar::api;
using BatchDescs = runtime::Handles<BatchDesc>;

acldvppPicDesc* acldvppCreatePicDesc() { return create_desc<acldvppPicDesc, PictureDesc>(); }

aclError acldvppDestroyPicDesc(acldvppPicDesc* desc) { return destroy_desc<PictureDesc>(desc); }

aclError acldvppSetPicDescData(acldvppPicDesc* desc, void* data) { return set_field(desc, &PictureDesc::data, data); }

aclError acldvppSetPicDescSize(acldvppPicDesc* desc, uint32_t size) {
  return guard([&] {
    auto& picture = described_by<PictureDesc>(desc);
    picture.size = size;
    picture.decoded_size = 0;
  });
}

aclError acldvppSetPicDescFormat(acldvppPicDesc* desc, acldvppPixelFormat format) {
  return guard([&] {
    auto& picture = described_by<PictureDesc>(desc);
    picture.format = format;
    picture.has_decoded_format = false;
  });
}

aclError acldvppSetPicDescWidth(acldvppPicDesc* desc, uint32_t width) {
  return set_field(desc, &PictureDesc::width, width);
}

aclError acldvppSetPicDescHeight(acldvppPicDesc* desc, uint32_t height) {
  return set_field(desc, &PictureDesc::height, height);
}

aclError acldvppSetPicDescWidthStride(acldvppPicDesc* desc, uint32_t width_stride) {
  return guard([&] {
    auto& picture = described_by<PictureDesc>(desc);
    picture.width_stride = width_stride;
    picture.has_decoded_width_stride = false;
  });
}

aclError acldvppSetPicDescHeightStride(acldvppPicDesc* desc, uint32_t height_stride) {
  return guard([&] {
    auto& picture = described_by<PictureDesc>(desc);
    picture.height_stride = height_stride;
    picture.has_decoded_height_stride = false;
  });
}

aclError acldvppSetPicDescRetCode(acldvppPicDesc* desc, uint32_t ret_code) {
  return set_field(desc, &PictureDesc::ret_code, ret_code);
}

uint32_t acldvppGetPicDescSize(const acldvppPicDesc* desc) {
  return guard_value<uint32_t>(0, [&] {
    const auto& picture = described_by<PictureDesc>(desc);
    return picture.decoded_size != 0 ? picture.decoded_size : picture.size;
  });
}

void* acldvppGetPicDescData(const acldvppPicDesc* desc) { return get_field(desc, &PictureDesc::data); }

acldvppPixelFormat acldvppGetPicDescFormat(const acldvppPicDesc* desc) { return get_field(desc, &PictureDesc::format); }

uint32_t acldvppGetPicDescWidth(const acldvppPicDesc* desc) { return get_field(desc, &PictureDesc::width); }

uint32_t acldvppGetPicDescHeight(const acldvppPicDesc* desc) { return get_field(desc, &PictureDesc::height); }

uint32_t acldvppGetPicDescWidthStride(const acldvppPicDesc* desc) {
  return get_field(desc, &PictureDesc::width_stride);
}

uint32_t acldvppGetPicDescHeightStride(const acldvppPicDesc* desc) {
  return get_field(desc, &PictureDesc::height_stride);
}

uint32_t acldvppGetPicDescRetCode(const acldvppPicDesc* desc) { return get_field(desc, &PictureDesc::ret_code); }

acldvppBatchPicDesc* acldvppCreateBatchPicDesc(uint32_t size) {
  return guard_value<acldvppBatchPicDesc*>(nullptr, [&] {
    constexpr uint32_t kLargest = 1 << 16;
    require(size >= 1 && size <= kLargest, "batchSize is {}, but must be from 1 to {}", size, kLargest);
    const auto batch = std::make_shared<BatchDesc>();
    batch->pictures.resize(size);
    for (runtime::Handle& picture : batch->pictures) picture = PictureDescs::add();
    return to_pointer<acldvppBatchPicDesc>(BatchDescs::add(batch));
  });
}

aclError acldvppDestroyBatchPicDesc(acldvppBatchPicDesc* desc) {
  return guard([&] {
    const std::shared_ptr<BatchDesc> batch = BatchDescs::remove(to_handle(desc));
    for (const runtime::Handle picture : batch->pictures) {
      if (PictureDescs::contains(picture)) PictureDescs::remove(picture);
    }
  });
}

acldvppPicDesc* acldvppGetPicDesc(acldvppBatchPicDesc* desc, uint32_t index) {
  return guard_value<acldvppPicDesc*>(nullptr, [&] {
    const std::vector<runtime::Handle>& pictures = described_by<BatchDesc>(desc).pictures;
    require(index < pictures.size(), "there is no picture {}: the batch has {}", index, pictures.size());
    return to_pointer<acldvppPicDesc>(pictures[index]);
  });
}
