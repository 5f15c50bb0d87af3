// The devices by name. All but the CPU are optional modules, which are loaded when they are first asked for.
#pragma once

#include <string_view>

#include "device/device.h"

namespace jumar {

inline constexpr std::string_view kDeviceNames[] = {"cpu", "cuda"};

// Both fail as unsupported, and say what is missing, if the device cannot be used.
const Device& device_named(std::string_view name);
const Device& default_device();  // from JUMAR_DEVICE

}  // namespace jumar

// The one symbol of libjumar_cuda.so. It throws an Error if there is no driver or no card.
extern "C" [[gnu::visibility("default")]] const jumar::Device* jumar_cuda_device();
