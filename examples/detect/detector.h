// A YOLO model that takes NV12 through AIPP.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dvpp.h"
#include "yolo.h"

class Detector {
 public:
  Detector(const std::string& model_path, const std::string& labels_path);
  Detector(const Detector&) = delete;
  Detector& operator=(const Detector&) = delete;

  // Draws the objects that it finds into the image, and prints a line for each, after `prefix`.
  void annotate(const Image& image, const std::string& prefix);

 private:
  struct Model {
    explicit Model(const std::string& path) { check(aclmdlLoadFromFile(path.c_str(), &id)); }
    ~Model() { aclmdlUnload(id); }
    uint32_t id = 0;
  };

  std::vector<Box> detect(const Image& image);

  Model model_;
  std::vector<std::string> labels_;
  Dvpp dvpp_;
  std::optional<Image> input_;
  Owned<void, aclrtFree> output_;
  aclmdlIODims output_shape_{};
};
