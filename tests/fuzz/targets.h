// What is fuzzed: each reader, and then all that is done with what it read.
#pragma once

#include <string_view>

namespace jumar::fuzz {

// Sets the limits within which the targets run. Call it first.
void prepare();

// `input` has the fields of wire.h. A refusal is no fault, so this returns unless the process dies or an exception
// comes that no user should see.
void run_target(std::string_view name, std::string_view input);

}  // namespace jumar::fuzz
