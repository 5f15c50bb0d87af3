#include "cuda/compiler.h"

#include <filesystem>
#include <memory>
#include <vector>

#include "base/file.h"
#include "base/log.h"
#include "cuda/libraries.h"
#include "om/layout.h"

namespace jumar::cuda {
namespace {

struct KernelFile {
  const char* name;
  const char* text;
};

constexpr KernelFile kKernelFiles[] = {
#include "kernel_files.inc"
};

// Kernels ask for the fused multiply-adds that they want, so a chain of operators rounds as its members would.
// NVRTC's own cache would be a second copy, and needs the driver.
constexpr const char* kOptions[] = {"--std=c++17", "--fmad=false", "--no-cache", "--device-as-default-execution-space"};

std::string hash_text(std::string_view text) {
  return fmt::format("{:016x}", om::hash(std::as_bytes(std::span(text))));
}

// Of all that machine code depends on, besides its source and its card.
std::string toolchain_hash() {
  int major = 0;
  int minor = 0;
  nvrtc().nvrtcVersion(&major, &minor);
  std::string all = fmt::format("{}.{}", major, minor);
  for (const char* option : kOptions) all += option;
  for (const KernelFile& file : kKernelFiles) all += file.text;
  return hash_text(all);
}

void check_nvrtc(nvrtcResult result) {
  if (result != NVRTC_SUCCESS) fail(ErrorKind::internal, "NVRTC failed: {}", nvrtc().nvrtcGetErrorString(result));
}

std::string run_nvrtc(const std::string& source, int capability) {
  std::vector<const char*> names;
  std::vector<const char*> texts;
  for (const KernelFile& file : kKernelFiles) {
    names.push_back(file.name);
    texts.push_back(file.text);
  }
  nvrtcProgram program = nullptr;
  check_nvrtc(nvrtc().nvrtcCreateProgram(&program, source.c_str(), "launch.cu", static_cast<int>(names.size()),
                                         texts.data(), names.data()));
  const std::unique_ptr<nvrtcProgram, decltype(Nvrtc::nvrtcDestroyProgram)> owner(&program,
                                                                                  nvrtc().nvrtcDestroyProgram);
  const std::string architecture = fmt::format("--gpu-architecture=sm_{}", capability);
  std::vector<const char*> options(std::begin(kOptions), std::end(kOptions));
  options.push_back(architecture.c_str());
  size_t bytes = 0;
  if (nvrtc().nvrtcCompileProgram(program, static_cast<int>(options.size()), options.data()) != NVRTC_SUCCESS) {
    check_nvrtc(nvrtc().nvrtcGetProgramLogSize(program, &bytes));
    std::string messages(bytes, '\0');
    check_nvrtc(nvrtc().nvrtcGetProgramLog(program, messages.data()));
    log(LogLevel::debug, "the kernel that does not compile:\n{}", source);
    fail(ErrorKind::internal, "NVRTC cannot compile a kernel for sm_{}: {}", capability, messages.c_str());
  }
  check_nvrtc(nvrtc().nvrtcGetCUBINSize(program, &bytes));
  std::string code(bytes, '\0');
  check_nvrtc(nvrtc().nvrtcGetCUBIN(program, code.data()));
  return code;
}

// A file is the hash of the code, and then the code. Empty unless they agree.
std::string read_cached(const std::string& path) {
  constexpr size_t kHashLength = 16;
  if (std::error_code error; !std::filesystem::is_regular_file(path, error)) return {};
  const std::shared_ptr<const FileContent> file = FileContent::open(path);
  const std::string_view text(reinterpret_cast<const char*>(file->bytes().data()), file->bytes().size());
  const bool is_whole = text.size() > kHashLength && text.starts_with(hash_text(text.substr(kHashLength)));
  return is_whole ? std::string(text.substr(kHashLength)) : std::string();
}

}  // namespace

std::string compile_kernel(const std::string& source, int capability) {
  static const std::string kToolchain = toolchain_hash();
  if (cache_folder().empty()) return run_nvrtc(source, capability);
  const std::string folder = fmt::format("{}/cuda/sm_{}-{}", cache_folder(), capability, kToolchain);
  const std::string path = fmt::format("{}/{}", folder, hash_text(source));
  try {
    if (std::string code = read_cached(path); !code.empty()) return code;
  } catch (const Error& error) {
    log(LogLevel::info, "a kernel is compiled again: {}", error.what());
  }
  std::string code = run_nvrtc(source, capability);
  try {
    make_folder(folder);
    AtomicFile file(path);
    file.write(hash_text(code) + code);
    file.commit();
  } catch (const Error& error) {
    log(LogLevel::info, "a kernel is not cached: {}", error.what());
  }
  return code;
}

}  // namespace jumar::cuda
