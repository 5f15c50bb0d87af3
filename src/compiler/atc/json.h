// The JSON that atc writes. docs/atc.md describes both forms. Bytes that are not UTF-8 become U+FFFD.
#pragma once

#include <string>
#include <string_view>

#include "om/om.h"

namespace jumar::atc {

// For --mode=1: the structure, without the weights.
std::string model_json(const Graph& graph, const OmInfo& info);

// For --check_report: whether Jumar can run each node. `read_error` says why the model could not be read at all.
std::string check_report(const Graph& graph, std::string_view read_error = {});

}  // namespace jumar::atc
