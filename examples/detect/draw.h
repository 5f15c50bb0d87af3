// Boxes and captions on an NV12 picture in the host's memory.
#pragma once

#include <cstdint>
#include <string>

#include "yolo.h"

struct Canvas {
  uint8_t* luma;
  uint8_t* chroma;
  int width;
  int height;
  int row_bytes;
};

// The colour goes by the box's label. Of the caption, only letters, digits and '%' show.
void draw_box(const Canvas& canvas, const Box& box, const std::string& caption);
