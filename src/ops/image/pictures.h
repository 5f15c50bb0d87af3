// What the operators of the domain ai.jumar share. They take 8-bit pictures as [N, H, W, C], with 1 to 4 channels, and
// are defined in integers, so that every kernel gives the same bytes.
#pragma once

#include <array>
#include <vector>

#include "ops/operator.h"

namespace jumar {

struct Pictures {
  int64_t count;
  int64_t height;
  int64_t width;
  int64_t channels;

  int64_t row_bytes() const { return width * channels; }
  int64_t picture_bytes() const { return height * width * channels; }
  int64_t offset(int64_t picture, int64_t y, int64_t x) const {
    return ((picture * height + y) * width + x) * channels;
  }
};

// Fails unless the tensor has such a shape, with at least one pixel a picture.
Pictures pictures_in(const Tensor& tensor);

enum class Border : uint8_t { reflect, replicate };  // cb|abcd|cb and aa|abcd|dd

// The pixel that stands for `index`, which may lie any distance outside [0, size).
int64_t border_index(int64_t index, int64_t size, Border border);

inline constexpr int64_t kLongestBlur = 255;

// A blur is round(sum of row weight * column weight * pixel / divisor). Each list is symmetric, has an odd length and
// adds up to at most 256; the divisor is the product of the two sums.
struct Blur {
  std::vector<uint16_t> vertical;
  std::vector<uint16_t> horizontal;
  int32_t divisor;
  Border border;
};
Blur blur_of(const Call& call);

// What a letterbox or a warp shows around the picture.
uint8_t outside_value(const Call& call);

// Where a letterbox puts the resized picture.
struct Placement {
  int64_t top;
  int64_t left;
  int64_t height;
  int64_t width;
};
Placement letterbox_placement(const Pictures& input, const Pictures& output);

// From an output pixel of a warp to its position (ops/image/bilinear.h) in the input: the sum of a part for its column
// and a part for its row.
class Warp {
 public:
  struct Position {
    int32_t x;
    int32_t y;
  };

  // Takes the six numbers of a matrix. Fails if they are not finite, or must be inverted and cannot be.
  Warp(const float* matrix, bool is_inverse);

  Position column_part(int64_t x) const;
  Position row_part(int64_t y) const;

 private:
  std::array<double, 6> inverse_;
};

}  // namespace jumar
