// A convolution's input as the matrix units read it: planes of lines, in which each tap is a constant distance.
//
// The outputs and the padded input share one row of *positions*, which runs through all images. An image's rows are
// wider than its output's, so some positions give no output. A stride of s makes s planes along its axis.
#pragma once

#include <vector>

#include "cpu/conv/conv_shape.h"
#include "kernels/matrix/matrix.h"

namespace jumar::cpu {

// What the packed weights depend on: taps of a few channels each, in slices.
struct LineDepth {
  explicit LineDepth(const ConvShape& shape);

  // With few channels, a row of taps counts as one, or the lines would be mostly zeros. The input must then be dense.
  bool joins_taps;
  int64_t taps;
  int64_t channels;  // of a tap
  int64_t lines;     // of a tap
  // A product takes this many of each tap's lines at a time, so that many rows fit in the cache and sums are short.
  int64_t slice_lines;

  int64_t steps() const { return lines * taps; }  // in the order [line][tap]
};

class LineImage {
 public:
  // For one or two spatial axes, and one group.
  explicit LineImage(const ConvShape& shape);

  const LineDepth& depth() const { return depth_; }
  int64_t positions() const { return positions_; }  // up to the last output's
  int64_t halo() const { return halo_; }            // how far beyond its own a position's taps reach
  int64_t phases() const { return std::ssize(height_.phases) * std::ssize(width_.phases); }

  // A buffer is [phase][line][position], with `plane` positions. This gives MatrixProduct::steps for a whole slice.
  std::vector<int32_t> steps(int64_t plane) const;

  // Some positions of one slice.
  struct Block {
    int64_t first;
    int64_t count;
    int64_t first_line;
    int64_t lines;
  };
  // Fills the block and its halo. `buffer` gives the target, the plane and the low halves.
  void convert(const kernels::MatrixKernels& kernels, const Operand& input, const Block& block,
               const kernels::LineConversion& buffer) const;
  void find_outputs(const Block& block, int32_t* pixels) const;  // -1 for a position that has none

  // The numbers [begin, end) of the channels that a tap meets. The others are padding.
  struct Numbers {
    const float* channels = nullptr;
    int64_t begin = 0;
    int64_t end = 0;
  };
  Numbers numbers(const Operand& input, int64_t position, int64_t tap) const;

 private:
  struct Axis {
    Axis(const ConvAxis& axis, bool joins_taps);

    ConvAxis conv;
    int64_t taps;
    Shape phases;    // the remainders by the stride that taps have
    int64_t extent;  // in positions

    int64_t shift(int64_t tap) const { return tap * conv.dilation / conv.stride; }
    int64_t phase_index(int64_t tap) const;
  };

  Numbers numbers_at(const Operand& input, int64_t image, int64_t y, int64_t x) const;

  LineDepth depth_;
  int64_t images_;
  int64_t channels_;
  Axis height_;
  Axis width_;
  int64_t positions_;
  int64_t halo_;
};

}  // namespace jumar::cpu
