// Devices and contexts.
#include "runtime/device.h"

#include "api/acl/guard.h"
#include "runtime/stream.h"

using namespace jumar;
using namespace jumar::api;

const char* aclrtGetSocName() {
  return guard_value<const char*>(nullptr, [] { return runtime::soc_name().c_str(); });
}

aclError aclrtGetRunMode(aclrtRunMode* run_mode) {
  return guard([&] { *not_null(run_mode, "runMode") = ACL_HOST; });
}

aclError aclrtGetDeviceCount(uint32_t* count) {
  return guard([&] { *not_null(count, "count") = runtime::device_count(); });
}

aclError aclrtSetDevice(int32_t device) {
  return guard([&] { runtime::set_device(device); });
}

aclError aclrtResetDevice(int32_t device) {
  return guard([&] { runtime::reset_device(device); });
}

aclError aclrtGetDevice(int32_t* device) {
  return guard([&] { *not_null(device, "deviceId") = runtime::current_context()->device; }, kProbe);
}

aclError aclrtSynchronizeDevice() { return guard(runtime::synchronize_device); }

aclError aclrtCreateContext(aclrtContext* context, int32_t device) {
  return guard([&] {
    not_null(context, "context");
    *context = to_pointer(runtime::create_context(device));
  });
}

aclError aclrtDestroyContext(aclrtContext context) {
  return guard([&] { runtime::destroy_context(to_handle(context)); });
}

aclError aclrtSetCurrentContext(aclrtContext context) {
  return guard([&] { runtime::set_current_context(to_handle(context)); });
}

aclError aclrtGetCurrentContext(aclrtContext* context) {
  return guard([&] { *not_null(context, "context") = to_pointer(runtime::current_context()->handle); }, kProbe);
}

aclError aclrtDeviceCanAccessPeer(int32_t* can_access, int32_t device, int32_t peer) {
  return guard([&] { *not_null(can_access, "canAccessPeer") = runtime::can_access_peer(device, peer) ? 1 : 0; });
}

aclError aclrtDeviceEnablePeerAccess(int32_t peer, uint32_t flags) {
  return guard([&] {
    require(flags == 0, "flags is {}, but must be 0", flags);
    runtime::set_peer_access(peer, true);
  });
}

aclError aclrtDeviceDisablePeerAccess(int32_t peer) {
  return guard([&] { runtime::set_peer_access(peer, false); });
}
