// The span between aclInit and aclFinalize. Nothing else depends on it, because programs that run on a chip make calls
// on both sides of it.
#pragma once

#include <string>

namespace jumar::runtime {

// Checks the JUMAR_* variables and the JSON file at `config_path`, unless that is empty.
void initialize(const std::string& config_path);
// In strict mode it fails on leaks, but the session ends all the same.
void finalize();

}  // namespace jumar::runtime
