// The folder of `jumar quantize --calibration`.
#pragma once

#include <string>
#include <vector>

#include "picture_input.h"

namespace jumar::cli {

// Each has all the model's inputs. The folder has pictures, or .npy files, or for each input a folder of .npy files
// that is named like it. Of very many, some are picked evenly.
std::vector<std::vector<Tensor>> read_samples(const std::string& folder, const Graph& graph,
                                              const PictureOptions& pictures);

}  // namespace jumar::cli
