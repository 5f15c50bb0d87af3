// How the commands show types, ports and steps, as text and as JSON.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "json.h"
#include "plan/program.h"

namespace jumar::cli {

int64_t total_flops(const Plan& plan);

std::string counted(int64_t count, std::string_view noun);  // "1 run", "2 runs"
std::string type_text(const Port& port);                    // "float32[?,3,224,224]"
std::string port_list(const std::vector<Port>& ports);
std::string shapes_text(const StepInfo& step);  // "1x3x9x9 8x3x3x3 > 1x8x7x7"

Json type_json(const TensorType& type);
Json port_json(const Port& port);
Json step_json(const StepInfo& step);

using Row = std::vector<std::string>;
// `alignment` has '<' or '>' for each column.
void print_table(std::string_view alignment, const std::vector<Row>& rows);

}  // namespace jumar::cli
