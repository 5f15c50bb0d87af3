// A JPEG or PNG file in, and a JPEG file with boxes out.
#pragma once

#include <string>

#include "detector.h"

bool is_photo(const std::string& path);
void annotate_photo(Detector& detector, const std::string& input, const std::string& output);
