// report.html: one page that needs no other file and no network. Its sources are in page/.
#pragma once

#include <span>
#include <string>

#include "analysis/advice/advice.h"
#include "analysis/profile.h"

namespace jumar::analysis {

std::string report_html(const Profile& profile, std::span<const Advice> advice);

}  // namespace jumar::analysis
