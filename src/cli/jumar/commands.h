// The commands of `jumar`. main.cpp fills these options from the command line, and each command has a file of its own.
// A command returns its exit status, or throws an Error.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace jumar::cli {

inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;
inline constexpr int kBadUsage = 2;

struct ModelOptions {
  std::string path;
  std::string input_shapes;  // as atc's --input_shape
  int threads = 0;           // 0 for the shared pool
  std::vector<std::string> plugins;
};

struct RunOptions {
  ModelOptions model;
  std::vector<std::string> inputs;
  std::string output_folder;
};
int run(const RunOptions& options);

struct InspectOptions {
  ModelOptions model;
  bool json = false;
};
int inspect(const InspectOptions& options);

struct OpsOptions {
  std::vector<std::string> plugins;
  bool json = false;
};
int ops(const OpsOptions& options);

struct BenchOptions {
  ModelOptions model;
  std::vector<std::string> inputs;
  int64_t runs = 0;  // 0 to run for `seconds`
  double seconds = 1;
  bool steps = false;
  bool json = false;
};
int bench(const BenchOptions& options);

// What is empty, 0 or false is left to the preset.
struct PictureOptions {
  std::string preset;
  std::string resize;
  std::string filter;
  std::string mean;
  std::string deviation;
  double scale = 0;
  bool bgr = false;
  bool rgb = false;
};
std::vector<double> parse_channel_values(const std::string& text);  // none, one or three
std::vector<int64_t> parse_resize(const std::string& text);         // none, the shorter side, or width and height

struct ClassifyOptions {
  ModelOptions model;
  std::vector<std::string> pictures;
  std::string labels;
  int64_t top = 5;
  PictureOptions picture;
  bool json = false;
};
int classify(const ClassifyOptions& options);

enum class ImageType : uint8_t { jpeg, png, npy };
ImageType image_type_of(const std::string& path);          // by its extension
std::vector<int64_t> parse_crop(const std::string& text);  // none, width and height, or left and top before those

struct ImageOptions {
  std::string input;
  std::string output;
  std::string crop;
  std::string resize;
  std::string filter;
  bool sobel = false;
  int quality = 95;
};
int image(const ImageOptions& options);

}  // namespace jumar::cli
