// The Sobel magnitude as one would write it without thought for SIMD: the baseline. It is compiled with -O2.
#include <stdint.h>
#include <stdlib.h>

__attribute__((visibility("default"))) const char* scalar_sobel(const uint8_t* picture, int width, int height,
                                                                uint8_t* edges) {
  for (int y = 0; y < height; ++y) {
    const uint8_t* above = picture + (y > 0 ? y - 1 : y) * width;
    const uint8_t* row = picture + y * width;
    const uint8_t* below = picture + (y < height - 1 ? y + 1 : y) * width;
    for (int x = 0; x < width; ++x) {
      const int left = x > 0 ? x - 1 : x;
      const int right = x < width - 1 ? x + 1 : x;
      const int gx = above[right] + 2 * row[right] + below[right] - above[left] - 2 * row[left] - below[left];
      const int gy = below[left] + 2 * below[x] + below[right] - above[left] - 2 * above[x] - above[right];
      const int magnitude = abs(gx) + abs(gy);
      edges[y * width + x] = (uint8_t)(magnitude < 255 ? magnitude : 255);
    }
  }
  return NULL;
}
