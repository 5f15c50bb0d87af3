// The names of a model's classes, from a file in one of the forms that docs/commands.md lists.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace jumar::cli {

// Exactly `classes` names. A file of another length belongs to another model, so that is an error.
std::vector<std::string> read_labels(const std::string& path, size_t classes);

}  // namespace jumar::cli
