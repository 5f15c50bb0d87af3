#include "device/devices.h"

#include "base/environment.h"
#include "base/module.h"

namespace jumar {
namespace {

const Device& load_cuda_device() {
  void* entry = module_entry("libjumar_cuda.so", "jumar_cuda_device");
  if (entry == nullptr) {
    fail(ErrorKind::unsupported, "Jumar was built without CUDA: install the CUDA toolkit, and run ./dev build");
  }
  return *reinterpret_cast<decltype(&jumar_cuda_device)>(entry)();
}

}  // namespace

const Device& device_named(std::string_view name) {
  if (name == "cpu") return cpu_device();
  require(name == "cuda", "the device is '{}', but must be one of: cpu, cuda", name);
  try {
    static const Device& cuda = load_cuda_device();
    return cuda;
  } catch (const Error& error) {
    rethrow_within("the device 'cuda' cannot be used", error);
  }
}

const Device& default_device() {
  return device_named(kDeviceNames[environment_choice("JUMAR_DEVICE", kDeviceNames).value_or(0)]);
}

}  // namespace jumar
