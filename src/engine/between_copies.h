// Runs a step on the host, for a device that has memory of its own and no kernel for it.
#pragma once

#include "device/device.h"

namespace jumar {

// The constants stay on the host, and every other operand is copied in each run.
Binding between_copies(const Call& call, Binding on_host, const Device& device);

}  // namespace jumar
