// The driver and NVRTC. Both are loaded on first use, so that Jumar installs without them and can say which is missing.
#pragma once

#include <cuda.h>
#include <nvrtc.h>

#include <string_view>

namespace jumar::cuda {

// cuda.h turns many of these names into those of their latest versions, here and wherever they are used.
// clang-format off
#define JUMAR_DRIVER_FUNCTIONS(X)                                                                                    \
  X(cuInit) X(cuDriverGetVersion) X(cuGetErrorString) X(cuDeviceGet) X(cuDeviceGetName) X(cuDeviceGetAttribute)      \
  X(cuDeviceTotalMem) X(cuDevicePrimaryCtxRetain) X(cuCtxPushCurrent) X(cuCtxPopCurrent) X(cuMemAlloc) X(cuMemFree)  \
  X(cuMemHostAlloc) X(cuMemFreeHost) X(cuMemcpyAsync) X(cuPointerGetAttributes) X(cuStreamCreate) X(cuStreamDestroy) \
  X(cuStreamSynchronize) X(cuStreamBeginCapture) X(cuStreamEndCapture) X(cuGraphInstantiateWithFlags)                \
  X(cuGraphDestroy) X(cuGraphExecDestroy) X(cuGraphLaunch) X(cuModuleLoadData) X(cuModuleGetFunction)                \
  X(cuFuncSetAttribute) X(cuLaunchKernelEx)
#define JUMAR_NVRTC_FUNCTIONS(X)                                                                             \
  X(nvrtcVersion) X(nvrtcGetErrorString) X(nvrtcCreateProgram) X(nvrtcDestroyProgram) X(nvrtcCompileProgram) \
  X(nvrtcGetProgramLogSize) X(nvrtcGetProgramLog) X(nvrtcGetCUBINSize) X(nvrtcGetCUBIN)
// clang-format on

// NOLINTBEGIN(bugprone-macro-parentheses, readability-identifier-naming)
#define JUMAR_DECLARE_FUNCTION(name) decltype(&::name) name;
struct Driver {
  JUMAR_DRIVER_FUNCTIONS(JUMAR_DECLARE_FUNCTION)
};
struct Nvrtc {
  JUMAR_NVRTC_FUNCTIONS(JUMAR_DECLARE_FUNCTION)
};
// NOLINTEND(bugprone-macro-parentheses, readability-identifier-naming)

// Both fail as unsupported.
const Driver& driver();
const Nvrtc& nvrtc();

// Fails with "cannot ACTION: " and the driver's words.
void check(CUresult result, std::string_view action);

}  // namespace jumar::cuda
