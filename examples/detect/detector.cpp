#include "detector.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <stdexcept>

#include "draw.h"

namespace {

// One block of memory, wrapped as aclmdlExecute wants it.
struct Dataset {
  Dataset(void* memory, size_t bytes) : buffer(aclCreateDataBuffer(memory, bytes)) {
    check(aclmdlAddDatasetBuffer(list.get(), buffer.get()));
  }
  Owned<aclDataBuffer, aclDestroyDataBuffer> buffer;
  Owned<aclmdlDataset, aclmdlDestroyDataset> list{aclmdlCreateDataset()};
};

}  // namespace

Detector::Detector(const std::string& model_path, const std::string& labels_path) : model_(model_path) {
  std::ifstream labels(labels_path);
  if (!labels) throw std::runtime_error("cannot open '" + labels_path + "'");
  for (std::string line; std::getline(labels, line);) labels_.push_back(line.substr(0, line.find('\r')));

  const Owned<aclmdlDesc, aclmdlDestroyDesc> desc(aclmdlCreateDesc());
  check(aclmdlGetDesc(desc.get(), model_.id));
  aclmdlIODims shape;  // with AIPP: batch, height, width, channels
  check(aclmdlGetInputDims(desc.get(), 0, &shape));
  if (shape.dimCount == 4 && aclmdlGetInputDataType(desc.get(), 0) == ACL_UINT8) {
    input_.emplace(shape.dims[2], shape.dims[1]);
  }
  if (!input_ || input_->size != aclmdlGetInputSizeByIndex(desc.get(), 0)) {
    throw std::runtime_error("the model must take one NV12 picture: convert it with --insert_op_conf=aipp.cfg");
  }
  check(aclmdlGetOutputDims(desc.get(), 0, &output_shape_));
  if (aclmdlGetNumOutputs(desc.get()) != 1 || aclmdlGetOutputDataType(desc.get(), 0) != ACL_FLOAT ||
      output_shape_.dimCount != 3 || std::min(output_shape_.dims[1], output_shape_.dims[2]) < 5 ||
      output_shape_.dims[2] == 5) {
    throw std::runtime_error("the model must have one float32 output of 3 axes, as YOLOX, YOLOv5 and YOLOv8 do");
  }
  void* output = nullptr;
  check(aclrtMalloc(&output, aclmdlGetOutputSizeByIndex(desc.get(), 0), ACL_MEM_MALLOC_HUGE_FIRST));
  output_.reset(output);
}

std::vector<Box> Detector::detect(const Image& image) {
  // The picture keeps its proportions, on the grey that the models were trained with.
  const Image& input = *input_;
  const double scale = std::min(1.0 * input.width / image.width, 1.0 * input.height / image.height);
  const auto scaled = [&](uint32_t side) {
    return 2 * static_cast<uint32_t>(std::max(std::lround(side * scale / 2), 1L));
  };
  const uint32_t width = scaled(image.width);
  const uint32_t height = scaled(image.height);
  check(aclrtMemset(input.memory.get(), input.size, 128, input.size));
  check(aclrtMemset(input.memory.get(), input.size, 114, input.chroma_offset()));
  dvpp_.paste(image, input, width, height);

  std::vector<float> output(output_shape_.dims[1] * output_shape_.dims[2]);
  const size_t bytes = output.size() * sizeof(float);
  check(aclmdlExecute(model_.id, Dataset(input.memory.get(), input.size).list.get(),
                      Dataset(output_.get(), bytes).list.get()));
  check(aclrtMemcpy(output.data(), bytes, output_.get(), bytes, ACL_MEMCPY_DEVICE_TO_HOST));

  std::vector<Box> boxes = find_boxes(output, output_shape_.dims[1], output_shape_.dims[2], input.width, input.height);
  for (Box& box : boxes) {
    for (float* x : {&box.left, &box.right}) *x = std::clamp(*x / width, 0.0F, 1.0F) * image.width;
    for (float* y : {&box.top, &box.bottom}) *y = std::clamp(*y / height, 0.0F, 1.0F) * image.height;
  }
  return boxes;
}

void Detector::annotate(const Image& image, const std::string& prefix) {
  const std::vector<Box> boxes = detect(image);
  if (boxes.empty()) return;
  std::vector<uint8_t> pixels(image.size);
  check(aclrtMemcpy(pixels.data(), image.size, image.memory.get(), image.size, ACL_MEMCPY_DEVICE_TO_HOST));
  const Canvas canvas{pixels.data(), pixels.data() + image.chroma_offset(), static_cast<int>(image.width),
                      static_cast<int>(image.height), static_cast<int>(image.row_bytes)};
  for (const Box& box : boxes) {
    const auto label = static_cast<size_t>(box.label);
    const std::string caption = (label < labels_.size() ? labels_[label] : "class " + std::to_string(label)) + " " +
                                std::to_string(std::lround(box.score * 100)) + "%";
    std::printf("%s%s at %.0f,%.0f to %.0f,%.0f\n", prefix.c_str(), caption.c_str(), box.left, box.top, box.right,
                box.bottom);
    draw_box(canvas, box, caption);
  }
  check(aclrtMemcpy(image.memory.get(), image.size, pixels.data(), image.size, ACL_MEMCPY_HOST_TO_DEVICE));
}
