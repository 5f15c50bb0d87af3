// Linked into every test program, so that none reads or writes the user's tuning bank.
#include <cstdlib>

namespace {

[[maybe_unused]] const int kIsSet = setenv("JUMAR_TUNING_BANK", "/dev/null", 1);

}  // namespace
