// One pixel at a time.
#include "sobel.h"

void sobel_row(Rows rows, uint8_t* edges) {
  for (int64_t x = 0; x < rows.width; ++x) edges[x] = sobel_pixel(rows, x);
}
