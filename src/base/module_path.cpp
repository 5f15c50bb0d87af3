#include "base/module_path.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "base/error.h"

namespace jumar {
namespace {

namespace fs = std::filesystem;

// It is found as the process starts, because the loader may know the library by a relative path, and programs change
// their working directory.
fs::path* const kFolder = [] {
  Dl_info info{};
  link_map* map = nullptr;
  const bool in_library = dladdr1(&kFolder, &info, reinterpret_cast<void**>(&map), RTLD_DL_LINKMAP) != 0 &&
                          map != nullptr && map->l_name[0] != '\0';
  std::error_code error;
  const fs::path folder = fs::canonical(in_library ? map->l_name : "/proc/self/exe", error).parent_path();
  return new fs::path(in_library || error ? folder : folder.parent_path() / "lib64");
}();

}  // namespace

std::string module_path(const char* file_name) {
  if (kFolder->empty()) fail(ErrorKind::unsupported, "{} cannot be found without /proc/self/exe", file_name);
  return *kFolder / file_name;
}

void set_module_folder(const std::string& folder) { *kFolder = folder; }

}  // namespace jumar
