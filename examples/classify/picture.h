// Turns a photo into an ImageNet classifier's input.
#pragma once

#include <string>
#include <vector>

// The central square of a JPEG or PNG file, as three normalised planes (red, green, blue) of `side` by `side` values.
std::vector<float> load_picture(const std::string& path, int side);
