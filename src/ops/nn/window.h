// The sliding window that convolution and pooling share, with ONNX's attributes resolved to plain numbers.
#pragma once

#include "graph/attributes.h"

namespace jumar {

// Each member has one entry per spatial axis.
struct Window {
  Shape input;
  Shape output;
  Shape kernel;
  Shape strides;
  Shape dilations;
  Shape pads_begin;
  // As the model gave them. With ceil_mode the last window may reach further, and AveragePool does not count that part.
  Shape pads_end;

  int64_t rank() const { return std::ssize(input); }
};

// Reads and checks strides, dilations, pads, auto_pad and ceil_mode.
Window resolve_window(const Attributes& attributes, Shape input, Shape kernel);

}  // namespace jumar
