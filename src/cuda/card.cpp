#include "cuda/card.h"

#include <algorithm>
#include <array>
#include <map>

#include "cuda/compiler.h"
#include "device/devices.h"

namespace jumar::cuda {
namespace {

int card_attribute(CUdevice device, CUdevice_attribute name) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, name, device), "ask the card about itself");
  return value;
}

CardFacts facts_of_card(CUdevice device) {
  return {card_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) * 10 +
              card_attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
          card_attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
          card_attribute(device, CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)};
}

CUdevice first_card() {
  CUdevice device = 0;
  int version = 0;
  try {
    const CUresult started = driver().cuInit(0);
    require(started != CUDA_ERROR_NO_DEVICE, "NVIDIA's driver finds no card: see nvidia-smi and CUDA_VISIBLE_DEVICES");
    check(started, "start NVIDIA's driver");
    check(driver().cuDriverGetVersion(&version), "ask NVIDIA's driver for its version");
    require(version / 1000 >= CUDA_VERSION / 1000, "NVIDIA's driver is for CUDA {}, but Jumar was built for CUDA {}",
            version / 1000, CUDA_VERSION / 1000);
    check(driver().cuDeviceGet(&device, 0), "find a card");
    const int capability = facts_of_card(device).capability;
    require(capability >= 80, "the card has compute capability {}.{}, but needs 8.0 (Ampere) or later", capability / 10,
            capability % 10);
  } catch (const Error& error) {
    fail(ErrorKind::unsupported, "{}", error.what());
  }
  return device;
}

}  // namespace

Card::Entered::~Entered() {
  if (CUcontext left = nullptr; is_in_) driver().cuCtxPopCurrent(&left);
}

Card::Card(CUdevice device) : Gpu(facts_of_card(device)), device_(device) {
  nvrtc();
  check(driver().cuDevicePrimaryCtxRetain(&context_, device), "open the card");
  const Entered entered(*this);
  check(driver().cuStreamCreate(&copies_, CU_STREAM_NON_BLOCKING), "make a stream");
}

std::shared_ptr<std::byte> Card::allocate(size_t bytes) const {
  const Entered entered(*this);
  CUdeviceptr block = 0;
  check(driver().cuMemAlloc(&block, std::max<size_t>(bytes, 1)), fmt::format("allocate {} bytes on the card", bytes));
  return {reinterpret_cast<std::byte*>(block), [this, block](std::byte*) {
            const Entered freeing(*this);
            driver().cuMemFree(block);
          }};
}

void Card::copy_in(const void* host, std::byte* target, size_t bytes) const { copy_and_wait(host, target, bytes); }
void Card::copy_out(const std::byte* source, void* host, size_t bytes) const { copy_and_wait(source, host, bytes); }

void Card::copy_and_wait(const void* source, void* target, size_t bytes) const {
  if (bytes == 0) return;
  const Entered entered(*this);
  check(driver().cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(target), reinterpret_cast<CUdeviceptr>(source), bytes,
                               copies_),
        "copy to or from the card");
  check(driver().cuStreamSynchronize(copies_), "copy to or from the card");
}

std::string Card::description() const {
  std::array<char, 256> name{};
  size_t bytes = 0;
  check(driver().cuDeviceGetName(name.data(), name.size() - 1, device_), "ask the card about itself");
  check(driver().cuDeviceTotalMem(&bytes, device_), "ask the card about itself");
  return fmt::format("{} (sm_{}, {} GiB)", name.data(), facts().capability, bytes >> 30);
}

bool Card::owns(const void* address) const {
  const Entered entered(*this);
  unsigned kind = 0;
  int ordinal = -1;
  std::array names = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, 2> answers = {&kind, &ordinal};
  const CUresult result = driver().cuPointerGetAttributes(names.size(), names.data(), answers.data(),
                                                          reinterpret_cast<CUdeviceptr>(address));
  return result == CUDA_SUCCESS && kind == CU_MEMORYTYPE_DEVICE && ordinal == 0;
}

std::vector<CUfunction> Card::functions_for(std::span<const Launch> launches) const {
  std::vector<std::string> sources;
  sources.reserve(launches.size());
  std::map<std::string_view, size_t> first_uses;
  for (const Launch& launch : launches) sources.push_back(launch.source());
  std::unique_lock lock(loading_);
  for (size_t index = 0; index < sources.size(); ++index) {
    if (!functions_.contains(sources[index])) first_uses.try_emplace(sources[index], index);
  }
  lock.unlock();

  const std::vector<std::pair<std::string_view, size_t>> missing(first_uses.begin(), first_uses.end());
  std::vector<std::string> codes(missing.size());
  ThreadPool::shared().parallel_for(std::ssize(missing), [&](int64_t index, int) {
    codes[index] = compile_kernel(sources[missing[index].second], facts().capability);
  });

  const Entered entered(*this);
  lock.lock();
  for (size_t index = 0; index < missing.size(); ++index) {
    const size_t use = missing[index].second;
    if (functions_.contains(sources[use])) continue;
    CUmodule module = nullptr;
    CUfunction function = nullptr;
    check(driver().cuModuleLoadData(&module, codes[index].data()), "load a kernel");
    check(driver().cuModuleGetFunction(&function, module, launches[use].kernel().c_str()), "load a kernel");
    check(driver().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                      static_cast<int>(facts().shared_bytes)),
          "give a kernel its shared memory");
    // A multiprocessor must drain before it divides its cache in another way, so all kernels ask for the same.
    check(driver().cuFuncSetAttribute(function, CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                                      CU_SHAREDMEM_CARVEOUT_MAX_SHARED),
          "give a kernel its shared memory");
    functions_[sources[use]] = function;
  }
  std::vector<CUfunction> functions(sources.size());
  std::ranges::transform(sources, functions.begin(), [&](const std::string& source) { return functions_.at(source); });
  return functions;
}

}  // namespace jumar::cuda

const jumar::Device* jumar_cuda_device() {
  static const auto* const card = new jumar::cuda::Card(jumar::cuda::first_card());  // never destroyed, like the CPU
  return card;
}
