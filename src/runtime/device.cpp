#include "runtime/device.h"

#include <mutex>
#include <vector>

#include "base/environment.h"
#include "runtime/misuse.h"

namespace jumar::runtime {
namespace {

struct Device {
  int64_t users = 0;
  Handle default_context = Handle::null;
};

struct Devices {
  std::mutex mutex;
  std::vector<Device> list = std::vector<Device>(device_count());
};

struct SocName {
  std::string text = environment("JUMAR_SOC").value_or("Ascend310");
};

struct Choice {
  Handle context = Handle::null;
  int device = 0;
};
thread_local Choice current;

void check_device(int device) {
  if (device < 0 || device >= device_count()) {
    fail(Misuse::no_such_device, "there is no device {}: the device count is {}, and ids start at 0", device,
         device_count());
  }
}

Handle add_context(int device, bool is_default) {
  const auto context = std::make_shared<Context>(Context{.device = device, .is_default = is_default});
  context->handle = Handles<Context>::add(context);
  return context->handle;
}

}  // namespace

int device_count() { return 1; }

const std::string& soc_name() { return immortal<SocName>().text; }

void set_device(int device) {
  check_device(device);
  auto& devices = immortal<Devices>();
  const std::lock_guard lock(devices.mutex);
  Device& state = devices.list[device];
  if (state.users == 0) state.default_context = add_context(device, true);
  ++state.users;
  current = {state.default_context, device};
}

void reset_device(int device) {
  check_device(device);
  auto& devices = immortal<Devices>();
  const std::lock_guard lock(devices.mutex);
  Device& state = devices.list[device];
  // Programs that only ever create contexts still reset the device at their end.
  if (state.users == 0) return;
  if (--state.users == 0) Handles<Context>::remove(state.default_context);
}

Handle create_context(int device) {
  check_device(device);
  current = {add_context(device, false), device};
  return current.context;
}

void destroy_context(Handle context) {
  require(!Handles<Context>::share(context)->is_default,
          "this is the default context, which aclrtSetDevice made: aclrtResetDevice destroys it");
  Handles<Context>::remove(context);
}

void set_current_context(Handle context) { current = {context, Handles<Context>::share(context)->device}; }

std::shared_ptr<const Context> current_context() {
  if (current.context == Handle::null) {
    fail(Misuse::no_context, "this thread has no context: call aclrtSetDevice or aclrtSetCurrentContext on it first");
  }
  if (auto context = Handles<Context>::find(current.context)) return context;

  auto& devices = immortal<Devices>();
  const std::lock_guard lock(devices.mutex);
  if (auto context = Handles<Context>::find(devices.list[current.device].default_context)) return context;
  fail(Misuse::no_context, "this thread's context has been destroyed: call aclrtSetDevice or aclrtSetCurrentContext");
}

}  // namespace jumar::runtime
