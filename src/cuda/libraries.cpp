#include "cuda/libraries.h"

#include <dlfcn.h>

#include "base/module.h"

namespace jumar::cuda {
namespace {

constexpr int kMajorRelease = CUDA_VERSION / 1000;

template <typename Function>
void find_function(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  if (function == nullptr) fail(ErrorKind::unsupported, "{}", dlerror());
}

#define JUMAR_TEXT_OF(name) #name
#define JUMAR_FIND_FUNCTION(name) find_function(library, JUMAR_TEXT_OF(name), functions.name);

Driver load_driver() try {
  void* library = open_shared_library("libcuda.so.1", ErrorKind::unsupported);
  Driver functions{};
  JUMAR_DRIVER_FUNCTIONS(JUMAR_FIND_FUNCTION)
  return functions;
} catch (const Error& error) {
  fail(ErrorKind::unsupported, "NVIDIA's driver does not load ({}): install one for CUDA {}", error.what(),
       kMajorRelease);
}

Nvrtc load_nvrtc() try {
  const std::string name = fmt::format("libnvrtc.so.{}", kMajorRelease);
  void* library = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) library = open_shared_library(JUMAR_CUDA_LIBRARIES "/" + name, ErrorKind::unsupported);
  Nvrtc functions{};
  JUMAR_NVRTC_FUNCTIONS(JUMAR_FIND_FUNCTION)
  return functions;
} catch (const Error& error) {
  fail(ErrorKind::unsupported, "NVRTC does not load ({}): install the toolkit of CUDA {}, or set LD_LIBRARY_PATH",
       error.what(), kMajorRelease);
}

}  // namespace

const Driver& driver() {
  static const Driver kFunctions = load_driver();
  return kFunctions;
}

const Nvrtc& nvrtc() {
  static const Nvrtc kFunctions = load_nvrtc();
  return kFunctions;
}

void check(CUresult result, std::string_view action) {
  if (result == CUDA_SUCCESS) return;
  const char* cause = nullptr;
  driver().cuGetErrorString(result, &cause);
  fail(result == CUDA_ERROR_OUT_OF_MEMORY ? ErrorKind::out_of_memory : ErrorKind::internal,
       "cannot {}: {} (CUDA error {})", action, cause != nullptr ? cause : "unknown error", static_cast<int>(result));
}

}  // namespace jumar::cuda
