// jumar profile -- PROGRAM: runs a program whose copy of the library records a profile.
#pragma once

#include <string>
#include <vector>

namespace jumar::cli {

// Standard output stays the program's: the summary goes to standard error. Gives the exit status.
int profile_program(std::vector<std::string> words, const std::string& output_folder);

}  // namespace jumar::cli
