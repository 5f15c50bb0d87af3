// Holds a row of the kernel table to the contract of device/candidate.h, on one problem.
#pragma once

#include <span>
#include <string_view>

#include "device/candidate.h"

namespace jumar {

// A node with data for every input, and which of those a plan would know.
struct KernelCase {
  Node node;
  std::vector<Tensor> inputs;
  std::vector<bool> constant;

  static KernelCase parse(std::string_view example);
};

const Candidate& candidate_named(std::string_view name);

// The instruction sets on which the row can run here. A row that needs AMX may get an emulation of it.
std::vector<Isa> isas_of(const Candidate& row);

// Compares the row with the reference on every supported instruction set, with one thread and with three, between
// guard pages, and with wider pitches and in place where its Binding allows that. Reports through GoogleTest.
void check_kernel(const Candidate& row, const KernelCase& problem);
void check_kernel(const Candidate& row, const KernelCase& problem, const std::vector<Tensor>& expected);

// The same comparison for one binding, with dense operands and in the most demanding layout. It throws an Error.
void check_binding(const Binding& binding, const KernelCase& problem, std::span<const Tensor> expected,
                   double tolerance);

// The row's own choice, and then those of its variants that it accepts. Both fail if the row declines, unless it may.
std::vector<Binding> bind_variants(const Candidate& row, const KernelCase& problem, Isa isa, ThreadPool& pool,
                                   bool may_decline = false);
Binding bind_case(const Candidate& row, const KernelCase& problem, Isa isa, ThreadPool& pool);

// The first output, computed in place if the kernel can. `expected` gives the types.
Tensor run_binding(const Binding& binding, const KernelCase& problem, std::span<const Tensor> expected,
                   ThreadPool& pool);

}  // namespace jumar
