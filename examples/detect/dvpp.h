// Owners for AscendCL's media objects, and its status codes as exceptions.
#pragma once

#include <acl/acl.h>
#include <acl/ops/acl_dvpp.h>

#include <cstddef>
#include <cstdint>
#include <memory>

void check(aclError status);

template <auto kDestroy>
struct Destroyer {
  template <typename Object>
  void operator()(Object* object) const {
    kDestroy(object);
  }
};
template <typename Object, auto kDestroy>
using Owned = std::unique_ptr<Object, Destroyer<kDestroy>>;

using Memory = Owned<void, acldvppFree>;
Memory allocate(size_t bytes);
Memory upload(const void* data, size_t bytes);

constexpr uint32_t round_up(uint32_t value, uint32_t multiple) { return (value + multiple - 1) / multiple * multiple; }

// A picture in the device's memory: NV12 unless it says otherwise.
struct Image {
  // The strides are multiples of `columns` and `rows` pixels.
  Image(uint32_t image_width, uint32_t image_height, uint32_t columns = 16, uint32_t rows = 2,
        acldvppPixelFormat format = PIXEL_FORMAT_YUV_SEMIPLANAR_420);

  size_t chroma_offset() const { return size_t{row_bytes} * row_count; }

  uint32_t width;
  uint32_t height;
  uint32_t row_bytes;
  uint32_t row_count;
  uint32_t size;
  Memory memory;
  Owned<acldvppPicDesc, acldvppDestroyPicDesc> desc;
};

// A channel for JPEG, PNG and resizing, with a stream to run on.
class Dvpp {
 public:
  Dvpp();
  ~Dvpp();
  Dvpp(const Dvpp&) = delete;
  Dvpp& operator=(const Dvpp&) = delete;

  // Makes an asynchronous call, whose first and last arguments are the channel and the stream, and waits for it.
  template <typename Call, typename... Arguments>
  void run(Call call, Arguments... arguments) {
    check(call(channel_.get(), arguments..., stream_.get()));
    check(aclrtSynchronizeStream(stream_.get()));
  }

  // Resizes `source` into the top left `width` by `height` pixels of `target`. Both must be even.
  void paste(const Image& source, const Image& target, uint32_t width, uint32_t height);

 private:
  Owned<acldvppChannelDesc, acldvppDestroyChannelDesc> channel_;
  Owned<void, aclrtDestroyStream> stream_;
};
