// Prints the five likeliest labels for a photo, using nothing but AscendCL to run the model.
#include <acl/acl.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "picture.h"

namespace {

void check(aclError status) {
  if (status == ACL_SUCCESS) return;
  const char* cause = aclGetRecentErrMsg();
  throw std::runtime_error(cause != nullptr ? cause : "AscendCL error " + std::to_string(status));
}

// One block of device memory, wrapped as aclmdlExecute wants it.
struct DeviceTensor {
  explicit DeviceTensor(size_t bytes) : size(bytes) {
    check(aclrtMalloc(&memory, size, ACL_MEM_MALLOC_HUGE_FIRST));
    buffer = aclCreateDataBuffer(memory, size);
    dataset = aclmdlCreateDataset();
    check(aclmdlAddDatasetBuffer(dataset, buffer));
  }
  DeviceTensor(const DeviceTensor&) = delete;
  DeviceTensor& operator=(const DeviceTensor&) = delete;
  ~DeviceTensor() {
    aclmdlDestroyDataset(dataset);
    aclDestroyDataBuffer(buffer);
    aclrtFree(memory);
  }

  size_t size;
  void* memory = nullptr;
  aclDataBuffer* buffer = nullptr;
  aclmdlDataset* dataset = nullptr;
};

std::vector<float> run_model(const char* model_path, const char* picture_path) {
  uint32_t model = 0;
  check(aclmdlLoadFromFile(model_path, &model));
  aclmdlDesc* description = aclmdlCreateDesc();
  check(aclmdlGetDesc(description, model));

  aclmdlIODims shape;
  check(aclmdlGetInputDims(description, 0, &shape));
  if (shape.dimCount != 4 || shape.dims[0] != 1 || shape.dims[1] != 3 || shape.dims[2] != shape.dims[3] ||
      aclmdlGetInputDataType(description, 0) != ACL_FLOAT || aclmdlGetOutputDataType(description, 0) != ACL_FLOAT) {
    throw std::runtime_error("the model must take float32[1,3,N,N] and give float32 logits");
  }
  const std::vector<float> pixels = load_picture(picture_path, static_cast<int>(shape.dims[2]));

  const DeviceTensor input(aclmdlGetInputSizeByIndex(description, 0));
  const DeviceTensor output(aclmdlGetOutputSizeByIndex(description, 0));
  std::vector<float> logits(output.size / sizeof(float));
  check(aclrtMemcpy(input.memory, input.size, pixels.data(), pixels.size() * sizeof(float), ACL_MEMCPY_HOST_TO_DEVICE));
  check(aclmdlExecute(model, input.dataset, output.dataset));
  check(aclrtMemcpy(logits.data(), output.size, output.memory, output.size, ACL_MEMCPY_DEVICE_TO_HOST));

  check(aclmdlDestroyDesc(description));
  check(aclmdlUnload(model));
  return logits;
}

std::vector<std::string> read_labels(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open '" + path + "'");
  std::vector<std::string> labels;
  for (std::string line; std::getline(file, line);) {
    if (line.compare(0, 3, "\xEF\xBB\xBF") == 0) line.erase(0, 3);  // a byte-order mark
    labels.push_back(line.substr(0, line.find('\r')));
  }
  return labels;
}

void print_top_five(const std::vector<float>& logits, const std::vector<std::string>& labels) {
  if (labels.size() < logits.size()) {
    throw std::runtime_error(std::to_string(logits.size()) + " classes have " + std::to_string(labels.size()) +
                             " labels");
  }
  std::vector<size_t> order(logits.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), [&](size_t a, size_t b) { return logits[a] > logits[b]; });
  order.resize(std::min<size_t>(order.size(), 5));

  const float largest = logits[order[0]];
  double total = 0;
  for (const float logit : logits) total += std::exp(logit - largest);
  for (const size_t index : order) {
    std::printf("%6.2f%%  %s\n", 100 * std::exp(logits[index] - largest) / total, labels[index].c_str());
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) {
    std::fprintf(stderr, "Usage: classify MODEL.om LABELS.txt PICTURE\n");
    return 2;
  }
  try {
    const std::vector<std::string> labels = read_labels(argv[2]);
    check(aclInit(nullptr));
    check(aclrtSetDevice(0));
    print_top_five(run_model(argv[1], argv[3]), labels);
    check(aclrtResetDevice(0));
    check(aclFinalize());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "classify: %s\n", error.what());
    return 1;
  }
  return 0;
}
