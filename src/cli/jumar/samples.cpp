#include "samples.h"

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/file.h"
#include "model.h"
#include "picture_file.h"
#include "picture_folder.h"

namespace jumar::cli {
namespace {

// More change the ranges little, and all are in memory.
constexpr size_t kMostSamples = 256;

std::vector<std::string> picked_evenly(const std::vector<std::string>& all, size_t most) {
  std::vector<std::string> picked(std::min(all.size(), most));
  for (size_t index = 0; index < picked.size(); ++index) picked[index] = all[index * all.size() / picked.size()];
  return picked;
}

std::vector<std::string> arrays_in(const std::filesystem::path& folder) {
  std::vector<std::string> names;
  std::error_code absent;
  for (const std::filesystem::path& file : std::filesystem::directory_iterator(folder, absent)) {
    if (file.extension() == ".npy" && !file.filename().string().starts_with('.')) names.push_back(file.filename());
  }
  std::ranges::sort(names);
  return picked_evenly(names, kMostSamples);
}

// The last batch is filled up with the first pictures.
std::vector<std::vector<Tensor>> read_pictures(const std::string& folder, const PictureInput& input) {
  const std::vector<std::string> paths = picked_evenly(pictures_below(folder), kMostSamples);
  std::vector<std::vector<Tensor>> samples;
  for (size_t index = 0; index < paths.size() || index % input.batch() != 0; ++index) {
    if (index % input.batch() == 0) samples.push_back({Tensor(input.type())});
    const std::string& path = paths[index % paths.size()];
    try {
      const Tensor file = PictureFile(path).still_picture();
      require(file.present(), "it is no JPEG or PNG picture");
      const Tensor item = input.prepare({file.data(), file.bytes()});
      std::memcpy(samples.back()[0].data() + index % input.batch() * item.bytes(), item.data(), item.bytes());
    } catch (const Error& error) {
      fail(error.kind(), "cannot calibrate with '{}': {}", path, error.what());
    }
  }
  return samples;
}

}  // namespace

std::vector<std::vector<Tensor>> read_samples(const std::string& folder, const Graph& graph,
                                              const PictureOptions& pictures) {
  const std::filesystem::path root = expand_home(folder);
  std::error_code absent;
  require(std::filesystem::is_directory(root, absent), "--calibration is '{}', which is no folder", folder);
  require(!graph.inputs.empty(), "the model has no input to calibrate");
  const bool is_flat = graph.inputs.size() == 1 && !arrays_in(root).empty();
  const auto folder_of = [&](const Port& port) {
    return is_flat ? root : root / std::filesystem::path(port.name).relative_path();
  };
  std::vector<std::vector<Tensor>> samples;
  for (const std::string& name : arrays_in(folder_of(graph.inputs[0]))) {
    std::vector<std::string> arguments;
    arguments.reserve(graph.inputs.size());
    for (const Port& port : graph.inputs)
      arguments.push_back(fmt::format("{}={}", port.name, (folder_of(port) / name).string()));
    samples.push_back(read_inputs(graph.inputs, arguments));
  }
  if (!samples.empty()) return samples;
  require(graph.inputs.size() == 1,
          "the model has {} inputs, so '{}' needs a folder of .npy files for each, such as '{}'", graph.inputs.size(),
          folder, folder_of(graph.inputs[0]).string());
  return read_pictures(root, PictureInput(graph, pictures));
}

}  // namespace jumar::cli
