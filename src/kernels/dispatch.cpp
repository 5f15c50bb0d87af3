#include "kernels/dispatch.h"

#include "base/error.h"

namespace jumar::kernels {

void fail_without_kernels(Isa isa) { fail(ErrorKind::internal, "this build has no {} kernels", to_string(isa)); }

}  // namespace jumar::kernels
