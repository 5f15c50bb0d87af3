#include "yolo.h"

#include <algorithm>
#include <cmath>

namespace {

constexpr float kLeastScore = 0.35F;
constexpr float kMostOverlap = 0.45F;

// A place on one of the three grids from which the models predict.
struct Cell {
  float x, y, stride;
};

std::vector<Cell> grid_cells(int width, int height) {
  std::vector<Cell> cells;
  for (const int stride : {8, 16, 32}) {
    for (int y = 0; y < height / stride; ++y) {
      for (int x = 0; x < width / stride; ++x) {
        cells.push_back({static_cast<float>(x), static_cast<float>(y), static_cast<float>(stride)});
      }
    }
  }
  return cells;
}

float area(const Box& box) { return std::max(box.right - box.left, 0.0F) * std::max(box.bottom - box.top, 0.0F); }

float overlap(const Box& a, const Box& b) {
  const float shared = area({std::max(a.left, b.left), std::max(a.top, b.top), std::min(a.right, b.right),
                             std::min(a.bottom, b.bottom), 0, 0});
  return shared / (area(a) + area(b) - shared);
}

// Of the boxes around one object, keeps the best.
std::vector<Box> suppress(std::vector<Box> boxes) {
  std::stable_sort(boxes.begin(), boxes.end(), [](const Box& a, const Box& b) { return a.score > b.score; });
  std::vector<Box> kept;
  for (const Box& box : boxes) {
    const auto covers = [&](const Box& other) {
      return other.label == box.label && overlap(other, box) > kMostOverlap;
    };
    if (std::none_of(kept.begin(), kept.end(), covers)) kept.push_back(box);
  }
  return kept;
}

}  // namespace

// A candidate starts with its centre and size. The families differ in the rest:
//   YOLOX     [1, cells, 5 + classes]      relative to its cell; then the chance of any object, and of each class
//   YOLOv5    [1, 3 * cells, 5 + classes]  the same, in pixels
//   YOLOv8    [1, 4 + classes, cells]      in pixels; then the chance of each class
std::vector<Box> find_boxes(const std::vector<float>& output, int64_t rows, int64_t columns, int width, int height) {
  const std::vector<Cell> cells = grid_cells(width, height);
  const bool is_v8 = columns == static_cast<int64_t>(cells.size());
  const bool is_yolox = !is_v8 && rows == static_cast<int64_t>(cells.size());
  const int64_t first_class = is_v8 ? 4 : 5;

  std::vector<Box> boxes;
  for (int64_t candidate = 0; candidate < (is_v8 ? columns : rows); ++candidate) {
    const auto value = [&](int64_t field) {
      return output[is_v8 ? field * columns + candidate : candidate * columns + field];
    };
    int64_t best = first_class;
    for (int64_t field = best; field < (is_v8 ? rows : columns); ++field) {
      if (value(field) > value(best)) best = field;
    }
    const float score = value(best) * (is_v8 ? 1 : value(4));
    if (!(score >= kLeastScore)) continue;

    float x = value(0), y = value(1), across = value(2), down = value(3);
    if (is_yolox) {
      const Cell& cell = cells[candidate];
      x = (x + cell.x) * cell.stride;
      y = (y + cell.y) * cell.stride;
      across = std::exp(across) * cell.stride;
      down = std::exp(down) * cell.stride;
    }
    if (!std::isfinite(x + y + across + down)) continue;
    boxes.push_back(
        {x - across / 2, y - down / 2, x + across / 2, y + down / 2, score, static_cast<int>(best - first_class)});
  }
  return suppress(boxes);
}
