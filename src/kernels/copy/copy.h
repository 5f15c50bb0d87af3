// Moving bytes: strided boxes (which covers transposition and broadcasting) and rows picked by index.
// The source and the target must not overlap.
#pragma once

#include <cstddef>
#include <cstdint>

namespace jumar::kernels {

// One loop of a copy. The steps are in bytes, and the source's may be zero or negative.
struct CopyAxis {
  int64_t extent;
  int64_t from;
  int64_t to;
};

// Three loops around a run of `unit` contiguous bytes. For a fast transposition, `rows` is the axis that is contiguous
// in the source and `columns` the one that is contiguous in the target.
struct CopyBox {
  CopyAxis planes;
  CopyAxis rows;
  CopyAxis columns;
  int64_t unit;
};

struct CopyKernels {
  void (*copy)(const CopyBox& box, const std::byte* from, std::byte* to);
  // Run i of the target is run indices[i] of the source.
  void (*gather)(const CopyAxis& runs, int64_t unit, const int64_t* indices, const std::byte* from, std::byte* to);
};

}  // namespace jumar::kernels
