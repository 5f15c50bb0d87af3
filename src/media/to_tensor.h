// From a frame or a picture file to a model's input. Resizing, colour conversion and normalisation are one pass, which
// makes no picture in between.
#pragma once

#include <cstddef>
#include <span>

#include "media/convert.h"
#include "media/normalize.h"

namespace jumar::media {

// The picture is resized to `resized`, and its middle becomes the tensor.
struct TensorRecipe {
  Size size;                       // of the tensor
  Size resized = size;             // at least `size`
  bool keeps_proportions = false;  // resizes to the least size that covers `resized`
  Interpolation interpolation = Interpolation::bilinear;
  Normalization normalization;
  Layout layout = Layout::chw;
};

// `target` takes 3 floats for each pixel of recipe.size, or 1 for Channels::grey.
void to_tensor(const Frame& source, const TensorRecipe& recipe, float* target);

// The same from the bytes of a JPEG or PNG file. A JPEG is decoded at a half, a quarter or an eighth of its size where
// that leaves at least the pixels that the recipe resizes to.
void decode_to_tensor(std::span<const std::byte> file, const TensorRecipe& recipe, float* target);

}  // namespace jumar::media
