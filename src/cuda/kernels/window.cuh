// A window over a channels-last image of three spatial axes, WINDOW_Z, WINDOW_Y and WINDOW_X.
#pragma once

#include "common.cuh"

struct Axis {
  int input;
  int output;
  int kernel;
  int stride;
  int dilation;
  int pad;
  int pad_end;

  int start(int position) const { return IS_TRANSPOSED ? position + pad : position * stride - pad; }

  // Moves `position` from the window's start to the input under a tap. False if there is none.
  bool step(int& position, int tap) const {
    if constexpr (IS_TRANSPOSED) {
      const int spread = position - tap * dilation;
      position = spread / stride;
      return spread >= 0 && spread % stride == 0 && position < input;
    }
    position += tap * dilation;
    return (pad == 0 && (output - 1) * stride + (kernel - 1) * dilation < input) || (unsigned)position < input;
  }

  // How many taps lie on the input or its pads.
  int padded_taps(int start) const { return min(kernel, divide_up(input + pad_end - start, dilation)); }
};

// The window of one output pixel.
struct Window {
  Window() = default;
  Window(const Arguments& arguments, unsigned pixel) {
    const Axis along_x = WINDOW_X, along_y = WINDOW_Y, along_z = WINDOW_Z;
    x = along_x.start(pixel % along_x.output);
    y = along_y.start(pixel / along_x.output % along_y.output);
    z = along_z.start(pixel / along_x.output / along_y.output % along_z.output);
    image = pixel / along_x.output / along_y.output / along_z.output;
    compute_now(x);
    compute_now(y);
    compute_now(image);
  }

  // The input's pixel under a tap, if it has one.
  bool find(const Arguments& arguments, unsigned tap, int& pixel) const {
    const Axis along_x = WINDOW_X, along_y = WINDOW_Y, along_z = WINDOW_Z;
    int at_x = x, at_y = y, at_z = z;
    const bool is_inside = along_x.step(at_x, tap % along_x.kernel) &
                           along_y.step(at_y, tap / along_x.kernel % along_y.kernel) &
                           along_z.step(at_z, tap / along_x.kernel / along_y.kernel % along_z.kernel);
    pixel = (((unsigned)image * along_z.input + at_z) * along_y.input + at_y) * along_x.input + at_x;
    return is_inside;
  }

  int padded_taps(const Arguments& arguments) const {
    return WINDOW_X.padded_taps(x) * WINDOW_Y.padded_taps(y) * WINDOW_Z.padded_taps(z);
  }

  int image, z, y, x;
};
