// From a YOLO model's numbers to boxes.
#pragma once

#include <cstdint>
#include <vector>

struct Box {
  float left, top, right, bottom;
  float score;
  int label;
};

// `output` has the shape [1, rows, columns], for an input of `width` by `height` pixels, in which the boxes are given.
// The best box comes first.
std::vector<Box> find_boxes(const std::vector<float>& output, int64_t rows, int64_t columns, int width, int height);
