// A Caffe model's two files as plain data. Only net.cpp knows that they are protobuf.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "graph/attributes.h"

namespace jumar::caffe {

struct Layer {
  std::string name;
  std::string type;
  int line = 0;
  std::vector<std::string> bottoms;
  std::vector<std::string> tops;
  // The fields written in the block of this type, such as convolution_param. Booleans are integers and enumerations
  // are text. `shape` fields are in `shapes`.
  Attributes settings;
  std::vector<Shape> shapes;
  bool is_training = false;               // it says `phase: TRAIN`
  std::vector<std::string> shared_names;  // of each blob of weights; empty for one that is not shared
  std::vector<Tensor> blobs;              // weights written in the prototxt itself
};

struct Net {
  std::string name;
  std::vector<Layer> layers;  // of the TEST phase; the net's `input` fields come first, as an Input layer
};

// Fails with one message that lists every layer of an unknown type and every unknown field.
Net read_prototxt(const std::string& path);

// The blobs of each layer that has some, by its name. Layers of the same name are in the file's order.
using Weights = std::map<std::string, std::deque<std::vector<Tensor>>>;
Weights read_caffemodel(const std::string& path);

}  // namespace jumar::caffe
