// A model's input as `classify` feeds it: where its axes are, and how a picture becomes its numbers.
#pragma once

#include <string>

#include "commands.h"
#include "graph/graph.h"
#include "media/normalize.h"
#include "media/resize.h"

namespace jumar::cli {

class PictureInput {
 public:
  // Fails unless the model has one input that can hold pictures. `options.preset` must be set.
  PictureInput(const std::vector<Port>& ports, const PictureOptions& options);

  const TensorType& type() const { return type_; }
  int64_t batch() const { return type_.shape[0]; }
  // One item of the batch.
  Tensor prepare(const media::Picture& picture) const;

 private:
  TensorType type_;
  media::Layout layout_ = media::Layout::chw;
  media::Size crop_;
  media::Size resized_;
  bool keeps_proportions_ = true;
  media::Filter filter_;
  media::Normalization normalization_;
};

}  // namespace jumar::cli
