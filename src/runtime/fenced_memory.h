// Strict mode's memory: pages between inaccessible ones, and the report for a program that touches those.
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace jumar::runtime {

class FencedMemory {
 public:
  // The program's address for `hidden` memory lies in pages of its own, which can never be read or written.
  FencedMemory(size_t bytes, size_t alignment, bool hidden);
  ~FencedMemory();
  FencedMemory(const FencedMemory&) = delete;
  FencedMemory& operator=(const FencedMemory&) = delete;

  std::byte* address() const { return address_; }
  std::byte* storage() const { return storage_; }
  std::span<std::byte> mapping() const { return mapping_; }  // both of those, and the fences

  // Gives the pages back, but keeps their addresses from being used again. All are inaccessible from now on.
  void retire();

 private:
  std::span<std::byte> mapping_;
  std::byte* address_;
  std::byte* storage_;
};

// Gives the finding for a fault at `address` by `instruction`, or nothing if the address is none of strict mode's.
using FaultExplainer = std::string (*)(const void* address, const void* instruction);

// Prints the finding for a segmentation fault, which then takes its usual course. Only the first call counts.
void explain_faults_with(FaultExplainer explainer);

}  // namespace jumar::runtime
