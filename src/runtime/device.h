// Devices, their contexts, and each thread's current context.
#pragma once

#include <memory>
#include <string>

#include "runtime/handle.h"

namespace jumar::runtime {

struct Context {
  static constexpr const char* kNoun = "context";

  int device = 0;
  bool is_default = false;  // made by set_device, and so destroyed by reset_device
  Handle handle = Handle::null;
};

int device_count();
const std::string& soc_name();  // from JUMAR_SOC

// These two are counted for the process: the first set makes the default context, and the last reset destroys it.
void set_device(int device);
void reset_device(int device);

// The new context becomes the thread's current one.
Handle create_context(int device);
void destroy_context(Handle context);

void set_current_context(Handle context);
// If the thread's context has been destroyed, the default context of the same device takes its place. Fails if there
// is none, or if the thread never chose a context.
std::shared_ptr<const Context> current_context();

}  // namespace jumar::runtime
