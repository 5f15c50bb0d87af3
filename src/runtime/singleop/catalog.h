// The operators that a program has loaded from atc's files or has compiled. A chip runs no others. Jumar compiles any
// operator when it is called, so only strict mode keeps this list, to refuse what a chip would.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "compiler/singleop/op_list.h"

namespace jumar::runtime {

// Reads the .om files in the folder and its subfolders. Ordinary models are passed over, and unreadable files too, with
// a warning.
void load_op_folder(const std::string& path);
void load_op_file(std::span<const std::byte> bytes);
void record_compiled_op(singleop::ListedOp op);

enum class Match : uint8_t {
  exact,
  sizes,  // element types and counts, for calls such as GEMM whose descriptions the library makes up
};

// In strict mode, fails if the program has loaded files and nothing on the list matches. If it has loaded none, that is
// a warning.
void require_listed(const singleop::OpSpec& spec, Match match);

}  // namespace jumar::runtime
