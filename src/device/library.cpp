#include "device/library.h"

#include <algorithm>
#include <mutex>

#include "base/error.h"
#include "base/log.h"
#include "base/module.h"

namespace jumar {
namespace {

// In the order of kLibraries.
constexpr const char* kNotBuilt[] = {
    "Jumar was built without oneDNN: run ./dev build, which installs libdnnl-dev, or build with your own oneDNN's "
    "prefix in DNNLROOT",
#ifdef __aarch64__
    "Jumar was built without the Arm Compute Library: run ./dev build, which installs libarm-compute-dev, or build "
    "with your own in ACL_ROOT_DIR",
#else
    "the Arm Compute Library runs only on 64-bit Arm: build Jumar there with ./dev build",
#endif
};

const LibraryModule* load(size_t index) {
  void* entry = module_entry(fmt::format("libjumar_{}.so", kLibraries[index]), "jumar_library_module");
  if (entry == nullptr) fail(ErrorKind::unsupported, "{}", kNotBuilt[index]);
  const LibraryModule* module = reinterpret_cast<decltype(&jumar_library_module)>(entry)(default_isa());
  log(LogLevel::info, "loaded {} {}", kLibraries[index], module->version);
  return module;
}

}  // namespace

bool is_library(std::string_view name) { return std::ranges::count(kLibraries, name) != 0; }

const LibraryState& library_state(std::string_view name) {
  static std::once_flag loaded[std::size(kLibraries)];
  static auto* const states = new LibraryState[std::size(kLibraries)];  // never destroyed, like the kernel table
  const size_t index = std::ranges::find(kLibraries, name) - kLibraries;
  if (index == std::size(kLibraries)) fail(ErrorKind::internal, "there is no library '{}'", name);
  std::call_once(loaded[index], [&] {
    try {
      states[index].module = load(index);
    } catch (const Error& error) {
      states[index].absence = error.what();
    }
  });
  return states[index];
}

}  // namespace jumar
