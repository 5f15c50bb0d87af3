// Dumps of models' tensors.
#include "runtime/dump.h"

#include "api/acl/guard.h"

using namespace jumar;
using namespace jumar::api;

aclError aclmdlInitDump() { return guard(runtime::start_dump); }

aclError aclmdlSetDump(const char* config_path) {
  return guard([&] { runtime::set_dump(not_null(config_path, "dumpCfgPath")); });
}

aclError aclmdlFinalizeDump() { return guard(runtime::end_dump); }
