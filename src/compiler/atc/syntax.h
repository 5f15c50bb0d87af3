// The syntax of atc's command line, as people write it for Huawei's tool. Each function fails as ErrorKind::invalid.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "compiler/compile.h"

namespace jumar::atc {

struct Argument {
  std::string flag;  // without dashes
  std::string value;
};

// Takes every form of "--flag=value": one dash, a space for or around the "=", quotes that the shell left, and a list
// that spaces split into several words. Refuses a flag that is not `known`, with the closest one if there is one.
std::vector<Argument> split_arguments(std::span<const std::string> words, std::span<const std::string_view> known);

Framework parse_framework(std::string_view text);
std::vector<std::string> parse_names(std::string_view text);           // "a;b"
InputShapes parse_input_shapes(std::string_view text);                 // "a:1,3,224,224;b:-1,8"
std::vector<InputSizes> parse_input_sizes(const Argument& argument);   // "a:[1~8,3];b:-1,8" or "[1~8,3],[-1,8]"
std::vector<Shape> parse_gears(GearKind kind, std::string_view text);  // "1,2,4" or "416,416;608,608"
std::vector<OutputType> parse_output_types(std::string_view text);     // "FP16" or "a:0:FP16;b:0:UINT8"

}  // namespace jumar::atc
