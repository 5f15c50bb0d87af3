// Optional parts that would be slow to load, such as video and the library back ends, are modules of their own.
#pragma once

#include <string>

namespace jumar {

// Where the module `file_name` lies if it was built: beside the library that holds this code, or in a command's
// ../lib64.
std::string module_path(const char* file_name);

// For code that lies elsewhere, as Python's module does. Call it before any other thread can ask.
void set_module_folder(const std::string& folder);

}  // namespace jumar
