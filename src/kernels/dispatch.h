// Run-time choice of an instruction set. A kernel family declares a table (a struct of function pointers and tile
// sizes) in its header, and its *_simd.cpp file fills that table once per instruction set with JUMAR_EXPORT_KERNELS.
#pragma once

#include "base/cpu.h"

namespace jumar::kernels {

// Weak, since a build may leave out instruction sets, which supported_isas() then does not list.
template <typename Table, Isa Target>
[[gnu::weak]] const Table& compiled_table();

[[noreturn]] void fail_without_kernels(Isa isa);

// `isa` must be one of supported_isas(). Call this when a plan is made, not when it runs.
template <typename Table>
const Table& kernels_for(Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::avx512 || isa == Isa::amx) return compiled_table<Table, Isa::avx512>();
  if (isa == Isa::avx2) return compiled_table<Table, Isa::avx2>();
  if (isa == Isa::sse4) return compiled_table<Table, Isa::sse4>();
#elif defined(__aarch64__)
  if (isa == Isa::neon) return compiled_table<Table, Isa::neon>();
#endif
  fail_without_kernels(isa);
}

}  // namespace jumar::kernels
