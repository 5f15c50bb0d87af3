// Users' text, made safe for the places that it goes. Bytes that are not UTF-8 become U+FFFD.
#pragma once

#include <string>
#include <string_view>

namespace jumar::analysis {

// The length of the part at the start that is well-formed UTF-8.
size_t utf8_length(std::string_view text);

// A JSON string with its quotes. It has no '<', '>' or '&', and so may stand inside a <script>.
std::string json_text(std::string_view text);
// A quoted field. What a spreadsheet would take for a formula gets an apostrophe before it.
std::string csv_text(std::string_view text);
// One line, without the control characters that a terminal would obey.
std::string terminal_text(std::string_view text);

}  // namespace jumar::analysis
