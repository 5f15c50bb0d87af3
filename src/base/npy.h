// NumPy's .npy files, for every DataType. bfloat16 is the two-byte void type ("<V2"), as the ml_dtypes package saves
// it.
#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "base/file.h"
#include "base/tensor.h"

namespace jumar {

// Format versions 1 to 3, in either byte order, in C or Fortran order. The result owns its data.
Tensor read_npy(std::span<const std::byte> bytes);
Tensor read_npy(const std::string& path);

// The caller commits, so that several files can be made ready before any of them appears.
void write_npy(const Tensor& tensor, AtomicFile& file);

}  // namespace jumar
