#include "base/module.h"

#include <dlfcn.h>

#include <filesystem>

namespace jumar {
namespace {

namespace fs = std::filesystem;

// It is found as the process starts, because the loader may know the library by a relative path, and programs change
// their working directory.
const fs::path* const kFolder = [] {
  Dl_info core{};
  std::error_code error;
  return new fs::path(dladdr(&kFolder, &core) != 0 ? fs::canonical(core.dli_fname, error).parent_path() : "");
}();

}  // namespace

void* open_shared_library(const std::string& path, ErrorKind kind) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(kind, "{}", dlerror());
  return library;
}

void* module_entry(const std::string& file_name, const char* entry) {
  if (kFolder->empty())
    fail(ErrorKind::unsupported, "{} cannot be found because the folder of libjumar_core.so cannot", file_name);
  if (std::error_code error; !fs::exists(*kFolder / file_name, error)) return nullptr;
  try {
    void* symbol = dlsym(open_shared_library(*kFolder / file_name, ErrorKind::unsupported), entry);
    if (symbol == nullptr) fail(ErrorKind::unsupported, "{}", dlerror());
    return symbol;
  } catch (const Error& error) {
    fail(
        ErrorKind::unsupported,
        "{} does not load ({}): install the version of its libraries that Jumar was built with, or set LD_LIBRARY_PATH",
        file_name, error.what());
  }
}

}  // namespace jumar
