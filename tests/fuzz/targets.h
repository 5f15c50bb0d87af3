// What is fuzzed: each reader, and then all that is done with what it read.
#pragma once

#include <string_view>

namespace jumar::fuzz {

// Sets the limits within which the targets run. Call it first.
void prepare();

// Whether the input, which has the fields of wire.h, was accepted. A refusal is no fault: that is when the process
// dies, or an exception comes that no user should see.
bool run_target(std::string_view name, std::string_view input);

}  // namespace jumar::fuzz
