// How the commands show types, ports and steps, as text and as JSON.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/table.h"
#include "base/json.h"
#include "base/terminal.h"
#include "engine/model.h"

namespace jumar::cli {

using analysis::counted;
using analysis::Row;
using analysis::shapes_text;

int64_t total_flops(const Plan& plan);

std::string type_text(const Port& port);  // "float32[?,3,224,224]"
std::string port_list(const std::vector<Port>& ports);
std::string nodes_text(const std::vector<std::string>& nodes);  // the first few

Json type_json(const TensorType& type);
Json port_json(const Port& port);
Json step_json(const StepInfo& step);

// `alignment` has '<' or '>' for each column.
void print_table(std::string_view alignment, const std::vector<Row>& rows);

}  // namespace jumar::cli
