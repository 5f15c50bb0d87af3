#include "dvpp.h"

#include <stdexcept>
#include <string>

void check(aclError status) {
  if (status == ACL_SUCCESS) return;
  const char* cause = aclGetRecentErrMsg();
  throw std::runtime_error(cause != nullptr ? cause : "AscendCL error " + std::to_string(status));
}

Memory allocate(size_t bytes) {
  void* address = nullptr;
  check(acldvppMalloc(&address, bytes));
  return Memory(address);
}

Memory upload(const void* data, size_t bytes) {
  Memory memory = allocate(bytes);
  check(aclrtMemcpy(memory.get(), bytes, data, bytes, ACL_MEMCPY_HOST_TO_DEVICE));
  return memory;
}

Image::Image(uint32_t image_width, uint32_t image_height, uint32_t columns, uint32_t rows, acldvppPixelFormat format)
    : width(image_width),
      height(image_height),
      row_bytes(round_up(width, columns) * (format == PIXEL_FORMAT_RGB_888 ? 3 : 1)),
      row_count(round_up(height, rows)),
      size(row_bytes * (format == PIXEL_FORMAT_RGB_888 ? row_count : row_count / 2 * 3)),
      memory(allocate(size)),
      desc(acldvppCreatePicDesc()) {
  check(acldvppSetPicDescData(desc.get(), memory.get()));
  check(acldvppSetPicDescSize(desc.get(), size));
  check(acldvppSetPicDescFormat(desc.get(), format));
  check(acldvppSetPicDescWidth(desc.get(), width));
  check(acldvppSetPicDescHeight(desc.get(), height));
  check(acldvppSetPicDescWidthStride(desc.get(), row_bytes));
  check(acldvppSetPicDescHeightStride(desc.get(), row_count));
}

Dvpp::Dvpp() : channel_(acldvppCreateChannelDesc()) {
  aclrtStream stream = nullptr;
  check(aclrtCreateStream(&stream));
  stream_.reset(stream);
  check(acldvppCreateChannel(channel_.get()));
}

Dvpp::~Dvpp() { acldvppDestroyChannel(channel_.get()); }

void Dvpp::paste(const Image& source, const Image& target, uint32_t width, uint32_t height) {
  // Left, right, top and bottom, all inclusive. NV12's pixels come in pairs, so an odd last one is left out.
  using Region = Owned<acldvppRoiConfig, acldvppDestroyRoiConfig>;
  const Region from(acldvppCreateRoiConfig(0, source.width / 2 * 2 - 1, 0, source.height / 2 * 2 - 1));
  const Region to(acldvppCreateRoiConfig(0, width - 1, 0, height - 1));
  run(acldvppVpcCropAndPasteAsync, source.desc.get(), target.desc.get(), from.get(), to.get());
}
