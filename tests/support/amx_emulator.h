// Runs AMX's instructions on a CPU that lacks them, by trapping each. So the tests see the product's own machine code.
// It knows those that Jumar uses, with tiles of 16 rows of 64 bytes, and follows Intel's description of them.
#pragma once

namespace jumar {

// Whether Isa::amx can be tested here, on real tiles or on emulated ones.
bool can_test_amx();

}  // namespace jumar
