// Optional parts that would be slow to load, such as video and the library back ends, are modules of their own.
#pragma once

#include <string>

#include "base/error.h"

namespace jumar {

// Loads a shared library, or fails as `kind` with the loader's words.
void* open_shared_library(const std::string& path, ErrorKind kind);

// The symbol `entry` of the module `file_name`, which lies beside the core library. Null if that was not built. Fails
// as unsupported if it does not load.
void* module_entry(const std::string& file_name, const char* entry);

}  // namespace jumar
