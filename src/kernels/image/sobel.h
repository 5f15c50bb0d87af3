// The 3x3 Sobel filter on 8-bit pictures, with replicated borders. Each function writes the rows from `begin` to `end`
// of dense outputs, given by their first rows.
#pragma once

#include <cstdint>

namespace jumar::kernels {

// Dense, with its channels interleaved.
struct SobelPicture {
  const uint8_t* data;
  int64_t height;
  int64_t row_bytes;
  int64_t channels;
};

struct SobelKernels {
  // Either output may be null.
  void (*gradients)(const SobelPicture& picture, int64_t begin, int64_t end, int16_t* across, int16_t* down);
  // min(255, |gx| + |gy|)
  void (*magnitude)(const SobelPicture& picture, int64_t begin, int64_t end, uint8_t* output);
  // The same for one channel, where neighbours are added by one instruction.
  void (*grey_magnitude)(const SobelPicture& picture, int64_t begin, int64_t end, uint8_t* output);
};

}  // namespace jumar::kernels
