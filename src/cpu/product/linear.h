// Which row counts the kernels of jumar.Linear leave to each other.
#pragma once

#include "device/candidate.h"

namespace jumar::cpu {

inline constexpr int64_t kFewestStrassenRows = 96;

// The most rows that the product with 16-bit weights takes. Zero if these weights are not for it, or no other sizes
// come.
int64_t most_half_rows(const Problem& problem);

inline int64_t linear_rows(const Problem& problem) { return problem.output(0).count() / problem.output(0).dim(-1); }

inline constexpr const char* kOtherRows = "another product may be faster for so many rows";

}  // namespace jumar::cpu
