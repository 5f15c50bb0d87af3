// Draws boxes around the objects in a photo or a video. AscendCL decodes, resizes, runs the model and encodes.
#include <cstdio>
#include <filesystem>
#include <stdexcept>

#include "photo.h"
#include "video.h"

namespace {

void annotate(const char* model, const char* labels, const char* input, const char* output) {
  if (std::error_code absent; std::filesystem::equivalent(input, output, absent)) {
    throw std::runtime_error("the output would replace the input");
  }
  Detector detector(model, labels);
  (is_photo(input) ? annotate_photo : annotate_video)(detector, input, output);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 5) {
    std::fputs(
        "Usage: detect MODEL.om LABELS.txt PHOTO OUTPUT.jpg\n       detect MODEL.om LABELS.txt VIDEO OUTPUT.mp4\n",
        stderr);
    return 2;
  }
  try {
    check(aclInit(nullptr));
    check(aclrtSetDevice(0));
    annotate(argv[1], argv[2], argv[3], argv[4]);
    check(aclrtResetDevice(0));
    check(aclFinalize());
  } catch (const std::exception& error) {
    std::fprintf(stderr, "detect: %s\n", error.what());
    return 1;
  }
  return 0;
}
