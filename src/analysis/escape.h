// Users' text, made safe for the places that it goes.
#pragma once

#include <string>
#include <string_view>

#include "base/json.h"

namespace jumar::analysis {

// JSON without '<', '>' or '&', which may stand inside a <script>.
std::string script_text(const Json& value);
// A quoted field. What a spreadsheet would take for a formula gets an apostrophe before it.
std::string csv_text(std::string_view text);

}  // namespace jumar::analysis
