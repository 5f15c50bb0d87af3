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

struct BenchOptions {
  ModelOptions model;
  std::vector<std::string> inputs;
  int64_t runs = 0;  // 0 to run for `seconds`
  double seconds = 1;
  bool steps = false;
  bool json = false;
};
int bench(const BenchOptions& options);

}  // namespace jumar::cli
